// Stores an exported session. An export may come from anyone, so it is trusted no more than a project's file.
import { closeSync, existsSync, openSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { privateMode } from "../../model/access.ts";
import { evolve, NEW_SESSION } from "../../model/session/evolve.ts";
import type { Setup } from "../../model/session/facts.ts";
import { configOf } from "../../model/session/lookup.ts";
import { directoryProblem } from "../directory.ts";
import { badInput } from "../errors.ts";
import { artifactFolder, makePrivateFolder, sessionFolder } from "../home.ts";
import { EMPTY_HEAD, happeningsOf } from "../journal/record.ts";
import type { Append, Store } from "../journal/store.ts";
import type { Readable } from "../journal/texts.ts";
import type { Standpoint } from "../loop/loop.ts";
import { checkName, setupFrom } from "../session/plan.ts";
import type { Host } from "../session/runtime.ts";
import { unattendedLoop } from "../session/unattended.ts";
import { checkedLayer, isLayer } from "../settings/check.ts";
import { valueAt, without } from "../settings/layers.ts";
import { TRUSTED_ONLY } from "../settings/schema.ts";
import type { ExportFile } from "./export-file.ts";

export interface ImportOptions {
  name?: string | undefined;
  /** Where the session is to work from now on. */
  cwd?: string | undefined;
}

export interface Imported {
  session_id: string;
  name: string | null;
  /** What a resume will use. */
  model: string;
  cwd: string;
  records: number;
  dropped_settings: string[];
}

/** An import is one transaction, so its records are in memory together. Artifacts are not. */
interface Gathered {
  appends: Omit<Append, "epoch">[];
  end: Standpoint;
  setup: Readable<Setup>;
}

async function gather(file: ExportFile, name: string | null): Promise<Gathered> {
  const appends: Gathered["appends"] = [];
  const texts = new Map<string, string>();
  let end: Standpoint = { state: NEW_SESSION, head: EMPTY_HEAD, now: 0, texts };
  let setup: Readable<Setup> | undefined;

  for await (const piece of file.pieces()) {
    if (piece.kind !== "record") continue;
    const { record, after } = piece.link;
    for (const { type, data } of happeningsOf(record, after.sequence, piece.link.texts)) {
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
  return { appends, end, setup };
}

function trustedSetup(setup: Readable<Setup>, cwd: string): { setup: Readable<Setup>; dropped: string[] } {
  let settings: unknown;
  try {
    settings = JSON.parse(setup.settings);
  } catch {
    // checkedLayer says what is wrong with it.
  }
  const given = isLayer(settings) ? settings : null;
  // Its own budget can only hold it back, whatever else applies here.
  const dropped = TRUSTED_ONLY.filter(
    (key) => key !== "budget" && given !== null && valueAt(given, key) !== undefined,
  );
  const kept = checkedLayer(given && dropped.reduce(without, given), "the export's settings");
  // Its wrapper is a program that the export chose, and yet it must not go on unconfined.
  if (given?.transport) kept.transport = "bubblewrap";
  const system = setup.system
    .replace(`working directory is ${setup.cwd},`, () => `working directory is ${cwd},`)
    .replace(/\n\nCommands run in a sandbox, where that directory is .*/, "");
  return {
    setup: { model: setup.model, tools: setup.tools, cwd, system, settings: JSON.stringify(kept) },
    dropped,
  };
}

async function saveArtifacts(file: ExportFile, folder: string): Promise<void> {
  for await (const piece of file.pieces()) {
    if (piece.kind !== "artifact") continue;
    makePrivateFolder(folder);
    const descriptor = openSync(
      path.join(folder, piece.name),
      piece.offset === 0 ? "w" : "a",
      privateMode("file"),
    );
    try {
      writeFileSync(descriptor, piece.bytes);
    } finally {
      closeSync(descriptor);
    }
  }
}

/** `openStore` is called only once the whole file has been checked. */
export async function importSession(
  host: Host,
  openStore: () => Promise<Store>,
  file: ExportFile,
  options: ImportOptions,
): Promise<Imported> {
  if (file.redacted)
    throw badInput(
      'a redacted export has no texts, so it cannot be imported; "lawful replay" reads it as it is',
    );
  const { sessionId: id } = file;
  const name = options.name ?? file.name;
  checkName(name ?? undefined);
  const problem = options.cwd === undefined ? null : directoryProblem(options.cwd);
  if (problem !== null) throw badInput(`${problem}; name a directory that exists`);

  const { appends, end, setup: exported } = await gather(file, name);
  const records = appends.length;
  const { setup, dropped } = trustedSetup(
    exported,
    options.cwd === undefined ? exported.cwd : path.resolve(options.cwd),
  );
  if (dropped.length > 0 || setup.cwd !== exported.cwd) {
    // The chain cannot be edited, so the change is a further record, committed with the rest.
    const collector = { commit: async (more: readonly Append[]) => void appends.push(...more) };
    const loop = unattendedLoop(host, collector, { id, name, cwd: setup.cwd, epoch: 0 }, end);
    await loop.submit(() => ({ type: "open" }));
    await loop.submit((put) => ({
      type: "configure",
      setup: setupFrom(setup, put),
      config: configOf(end.state),
    }));
  }

  const store = await openStore();
  if ((await store.find(id)).length > 0)
    throw badInput(`${id} is here already; delete it first, or replay the file as it is`);
  const folder = sessionFolder(host.home, id);
  const hadFolder = existsSync(folder);
  const ownership = await store.own(id);
  try {
    await saveArtifacts(file, artifactFolder(host.home, id));
    await store.commit(appends.map((append) => ({ ...append, epoch: ownership.epoch })));
  } catch (error) {
    if (!hadFolder) rmSync(folder, { recursive: true, force: true });
    throw error;
  } finally {
    await ownership.release();
  }
  return { session_id: id, name, model: setup.model, cwd: setup.cwd, records, dropped_settings: dropped };
}
