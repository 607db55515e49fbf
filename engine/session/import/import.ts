// Stores an exported session with its descendants, all or none.
import { closeSync, existsSync, openSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { privateMode } from "../../../model/hosting/access.ts";
import type { ExportFile } from "../../adapters/export/export-file.ts";
import { directoryProblem } from "../../base/directory.ts";
import { badInput } from "../../base/errors.ts";
import { artifactFolder, makePrivateFolder, sessionFolder } from "../../base/home.ts";
import type { SettingsInput } from "../../base/settings/schema.ts";
import type { Store } from "../../core/store.ts";
import { JournaledSpending } from "../../features/budgets/journaled-spending.ts";
import { sessionBudgetChanges } from "../../features/budgets/open.ts";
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
  /** None, if it had yet to be created. */
  records: number;
  /** It was at work in a copy, which no export holds. */
  cancelled: boolean;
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

function childrenAmong(arrivals: readonly LocalJournal[]): ImportedChild[] {
  const byId = new Map(arrivals.map((arrival) => [arrival.file.sessionId, arrival]));
  return arrivals.flatMap(({ file, members }) =>
    members.map((member) => {
      const { id, model } = member.info;
      const { setup, records = 0 } = byId.get(id) ?? {};
      const cancelled = losesWorkspace(member);
      return { session_id: id, parent_id: file.sessionId, model: setup?.model ?? model, records, cancelled };
    }),
  );
}

/** A parent opens its children by their ids, so it must name none that is another's, even without bringing it. */
async function checkUnclaimed(store: Store, id: string, arrivals: readonly LocalJournal[]): Promise<void> {
  if ((await store.find(id)).length > 0)
    throw badInput(`${id} is here already; delete it first, or replay the file as it is`);
  const named = arrivals.flatMap(({ file, members }) => [
    file.sessionId,
    ...members.map(({ info }) => info.id),
  ]);
  for (const child of new Set(named)) {
    if ((await store.find(child)).length > 0)
      throw badInput(
        `the export's child ${child} is here already; delete it first, or replay the file as it is`,
      );
  }
}

async function storeAll(
  store: Store,
  home: string,
  id: string,
  arrivals: readonly LocalJournal[],
): Promise<void> {
  const folders = arrivals.map(({ file }) => sessionFolder(home, file.sessionId));
  const newFolders = folders.filter((folder) => !existsSync(folder));
  // Nobody can open a child before the commit, so the one lock serves for all.
  const ownership = await store.own(id);
  try {
    for (const { file } of arrivals) await saveArtifacts(file, artifactFolder(home, file.sessionId));
    const appends = arrivals.flatMap((arrival) => arrival.appends);
    await store.commit(appends.map((append) => ({ ...append, epoch: ownership.epoch, isImported: true })));
  } catch (error) {
    for (const folder of newFolders) rmSync(folder, { recursive: true, force: true });
    throw error;
  } finally {
    await ownership.release();
  }
}

/** Opening would make these rows from the root's journal alone, and so forget what its children spent. */
async function carryBudgets(
  store: Store,
  now: Date,
  arrivals: readonly [LocalJournal, ...LocalJournal[]],
): Promise<void> {
  const [{ file, setup }] = arrivals;
  const spending = new JournaledSpending();
  for (const { debits } of arrivals.toReversed()) for (const debit of debits) spending.see(debit);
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
  // Whoever's child it was, it has no parent here, and spends from nobody's budget.
  const arrivals = await localizeTree(host, file, { name, cwd: given, origin: undefined });
  const store = await openStore();
  await checkUnclaimed(store, id, arrivals);
  await storeAll(store, host.home, id, arrivals);
  if (arrivals.length > 1) await carryBudgets(store, host.clock.wall(), arrivals);

  const [{ setup, records }] = arrivals;
  const children = childrenAmong(arrivals);
  return {
    session_id: id,
    name,
    model: setup.model,
    cwd: setup.cwd,
    records,
    dropped_settings: [...new Set(arrivals.flatMap(({ dropped }) => dropped))],
    ...(children.length > 0 && { children }),
  };
}
