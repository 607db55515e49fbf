// Parses one journal of an export into records for the store.

import { evolve, NEW_SESSION } from "../../../model/session/evolve.ts";
import type { SessionSetup } from "../../../model/session/schema/facts.ts";
import type { ExportFile } from "../../adapters/export/export-file.ts";
import { badInput, messageOf } from "../../base/errors.ts";
import { statsOf } from "../../core/append.ts";
import { type CommittedEvent, checkMayContinue, committedEventsOf, EMPTY_HEAD } from "../../core/record.ts";
import type { RestoredState } from "../../core/restore.ts";
import type { Append } from "../../core/store.ts";
import type { WithTexts } from "../../core/texts.ts";
import { NO_TOTALS, totalsAfter } from "../../core/totals.ts";
import {
  foldSubagents,
  NO_SUBAGENTS,
  type SubagentIndex,
  type SubagentRecord,
} from "../../views/subagent-index.ts";

/** An import is one transaction, so its records are in memory together. Artifacts are not. */
export interface ParsedJournal {
  appends: Omit<Append, "epoch">[];
  end: RestoredState;
  setup: WithTexts<SessionSetup>;
  /** Its subagents, whether or not the export has their journals. */
  members: SubagentRecord[];
  /** Its `budget.debited` events. */
  debits: CommittedEvent[];
}

function indexSubagent(index: SubagentIndex, committed: CommittedEvent): SubagentIndex {
  try {
    return foldSubagents(index, [committed]);
  } catch (error) {
    throw badInput(
      `the export's event ${committed.sequence} is malformed (${messageOf(error)}); export it again`,
    );
  }
}

export async function parseJournal(file: ExportFile, name: string | null): Promise<ParsedJournal> {
  const appends: ParsedJournal["appends"] = [];
  const texts = new Map<string, string>();
  let end: RestoredState = { state: NEW_SESSION, head: EMPTY_HEAD, now: 0, texts };
  let setup: WithTexts<SessionSetup> | undefined;
  let index = NO_SUBAGENTS;
  let debits: CommittedEvent[] = [];

  for await (const piece of file.pieces()) {
    if (piece.kind !== "record") continue;
    const { record, after } = piece.link;
    checkMayContinue(record);
    for (const committed of committedEventsOf(record, after.sequence, piece.link.texts)) {
      const { type, data } = committed;
      index = indexSubagent(index, committed);
      if (type === "session.forked") debits = [];
      if (type === "budget.debited") debits.push(committed);
      if (type === "session.created" || type === "session.configured") setup = data;
    }
    const state = record.events.reduce(evolve, end.state);
    if (setup === undefined || state.config === null)
      throw badInput("the export does not begin with a session's creation; export it again");

    const fresh = new Map([...piece.link.texts].filter(([hash]) => !texts.has(hash)));
    for (const [hash, text] of fresh) texts.set(hash, text);
    const totals = totalsAfter(end.totals ?? NO_TOTALS, record, texts);
    const gist = statsOf(state, totals);
    const summary = { model: setup.model, cwd: setup.cwd, phase: state.phase, gist, updatedAt: record.ts };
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
    end = { state, head, now: record.input.now, texts, totals };
  }
  if (setup === undefined) throw badInput("the export has no records; export it again");
  return { appends, end, setup, members: [...index.byId.values()], debits };
}
