// Stores an exported session with its descendants, all or none.

import { closeSync, existsSync, openSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { privateMode } from "../../../model/hosting/access.ts";
import type { ExportFile } from "../../adapters/export/export-file.ts";
import { directoryProblem } from "../../base/directory.ts";
import { badInput } from "../../base/errors.ts";
import { artifactFolder, importedChangesFolder, makePrivateFolder, sessionFolder } from "../../base/home.ts";
import type { SettingsInput } from "../../base/settings/schema.ts";
import type { Store } from "../../core/store.ts";
import { JournaledSpending } from "../../features/budgets/journaled-spending.ts";
import { sessionBudgetChanges } from "../../features/budgets/open.ts";
import { importedObjectFile } from "../changes/objects.ts";
import type { Host } from "../deps.ts";
import { checkName } from "../planner.ts";
import { type LocalJournal, localizeTree, losesWorkspace } from "./localize.ts";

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
  /** From it or from any descendant. */
  dropped_settings: string[];
  /** Every descendant. Absent if there are none. */
  children?: ImportedChild[];
}

interface ImportedChild {
  session_id: string;
  parent_id: string;
  model: string;
  /** 0 if it had not been created yet. */
  records: number;
  /** It was working in a private copy, which an export does not include. */
  cancelled: boolean;
}

/** Saves its artifacts, and its changes. Those stay out of the checkpoint store, as they may be masked. */
async function saveFiles(file: ExportFile, home: string): Promise<void> {
  const folder = artifactFolder(home, file.sessionId);
  const changes = importedChangesFolder(home, file.sessionId);
  for await (const piece of file.pieces()) {
    if (piece.kind === "object") {
      makePrivateFolder(changes);
      const mode = privateMode("file");
      writeFileSync(importedObjectFile(changes, piece.hash, piece.masked), piece.deflated, { mode });
    }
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

function importedSubagents(journals: readonly LocalJournal[]): ImportedChild[] {
  const byId = new Map(journals.map((journal) => [journal.file.sessionId, journal]));
  return journals.flatMap(({ file, members }) =>
    members.map((member) => {
      const { id, model } = member.info;
      const { setup, records = 0 } = byId.get(id) ?? {};
      const cancelled = losesWorkspace(member);
      return { session_id: id, parent_id: file.sessionId, model: setup?.model ?? model, records, cancelled };
    }),
  );
}

/** A parent opens its subagents by their ids, so it must not name a stored session, even if the export lacks that journal. */
async function checkIdsAreFree(store: Store, id: string, journals: readonly LocalJournal[]): Promise<void> {
  if ((await store.find(id)).length > 0)
    throw badInput(`${id} is here already; delete it first, or replay the file as it is`);
  const named = journals.flatMap(({ file, members }) => [
    file.sessionId,
    ...members.map(({ info }) => info.id),
  ]);
  for (const child of new Set(named)) {
    if ((await store.find(child)).length > 0)
      throw badInput(
        `the export's subagent ${child} is here already; delete it first, or replay the file as it is`,
      );
  }
}

async function storeAll(
  store: Store,
  home: string,
  id: string,
  journals: readonly LocalJournal[],
): Promise<void> {
  const folders = journals.map(({ file }) => sessionFolder(home, file.sessionId));
  const newFolders = folders.filter((folder) => !existsSync(folder));
  // Nobody can open a subagent before the commit, so the root's lock covers them all.
  const ownership = await store.own(id);
  try {
    for (const { file } of journals) await saveFiles(file, home);
    const appends = journals.flatMap((journal) => journal.appends);
    const [next] = journals.flatMap(({ past }) => past ?? []).sort((a, b) => b.version - a.version);
    if (next && appends[0]) appends[0].past = { root: id, seen: next.version, next };
    await store.commit(appends.map((append) => ({ ...append, epoch: ownership.epoch, isImported: true })));
  } catch (error) {
    for (const folder of newFolders) rmSync(folder, { recursive: true, force: true });
    throw error;
  } finally {
    await ownership.release();
  }
}

/** Opening would make these rows from the root's journal alone, and so forget what its subagents spent. */
async function importBudgets(
  store: Store,
  now: Date,
  journals: readonly [LocalJournal, ...LocalJournal[]],
): Promise<void> {
  const [{ file, setup }] = journals;
  const spending = new JournaledSpending();
  for (const { debits } of journals.toReversed()) for (const debit of debits) spending.see(debit);
  const { budget: setting = {} } = JSON.parse(setup.settings) as SettingsInput;
  await store.putBudgets(sessionBudgetChanges(file.sessionId, {}, { rows: [], setting, spending }), now);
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

  const given = options.cwd === undefined ? undefined : path.resolve(options.cwd);
  // Even if it was a subagent, it becomes a root session here, with its own budget.
  const journals = await localizeTree(host, file, { name, cwd: given, origin: undefined });
  const store = await openStore();
  await checkIdsAreFree(store, id, journals);
  await storeAll(store, host.home, id, journals);
  if (journals.length > 1) await importBudgets(store, host.clock.wall(), journals);

  const [{ setup, records }] = journals;
  const children = importedSubagents(journals);
  return {
    session_id: id,
    name,
    model: setup.model,
    cwd: setup.cwd,
    records,
    dropped_settings: [...new Set(journals.flatMap(({ dropped }) => dropped))],
    ...(children.length > 0 && { children }),
  };
}
