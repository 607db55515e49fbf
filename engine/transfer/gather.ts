// Reads one journal of an export into what a store appends.
import { evolve, NEW_SESSION } from "../../model/session/evolve.ts";
import type { Setup } from "../../model/session/facts.ts";
import { badInput, messageOf } from "../errors.ts";
import { checkMayContinue, EMPTY_HEAD, type Happening, happeningsOf } from "../journal/record.ts";
import type { Append } from "../journal/store.ts";
import type { Readable } from "../journal/texts.ts";
import type { Standpoint } from "../loop/loop.ts";
import { type Member, Roster } from "../views/roster.ts";
import type { ExportFile } from "./export-file.ts";

/** An import is one transaction, so its records are in memory together. Artifacts are not. */
export interface Gathered {
  appends: Omit<Append, "epoch">[];
  end: Standpoint;
  setup: Readable<Setup>;
  /** Its children, whether or not the export has their journals. */
  members: Member[];
  /** The events that tell what it has spent. */
  debits: Happening[];
}

function enrol(roster: Roster, happening: Happening): void {
  try {
    roster.see(happening);
  } catch (error) {
    throw badInput(
      `the export's event ${happening.sequence} is malformed (${messageOf(error)}); export it again`,
    );
  }
}

export async function gather(file: ExportFile, name: string | null): Promise<Gathered> {
  const appends: Gathered["appends"] = [];
  const texts = new Map<string, string>();
  let end: Standpoint = { state: NEW_SESSION, head: EMPTY_HEAD, now: 0, texts };
  let setup: Readable<Setup> | undefined;
  const roster = new Roster();
  let debits: Happening[] = [];

  for await (const piece of file.pieces()) {
    if (piece.kind !== "record") continue;
    const { record, after } = piece.link;
    checkMayContinue(record);
    for (const happening of happeningsOf(record, after.sequence, piece.link.texts)) {
      const { type, data } = happening;
      enrol(roster, happening);
      if (type === "session.forked") debits = [];
      if (type === "budget.debited") debits.push(happening);
      if (type === "session.created" || type === "session.configured") setup = data;
    }
    const state = record.events.reduce(evolve, end.state);
    if (setup === undefined || state.config === null)
      throw badInput("the export does not begin with a session's creation; export it again");

    const fresh = new Map([...piece.link.texts].filter(([hash]) => !texts.has(hash)));
    for (const [hash, text] of fresh) texts.set(hash, text);
    const summary = { model: setup.model, cwd: setup.cwd, phase: state.phase, updatedAt: record.ts };
    appends.push({
      sessionId: file.sessionId,
      name,
      after,
      record: piece.sealed,
      texts: fresh,
      summary,
      consumes: null,
    });
    const head = { position: record.position, sequence: piece.sealed.sequence, hash: piece.sealed.hash };
    end = { state, head, now: record.input.now, texts };
  }
  if (setup === undefined) throw badInput("the export has no records; export it again");
  return { appends, end, setup, members: roster.members, debits };
}
