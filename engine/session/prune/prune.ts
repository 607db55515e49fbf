// Removes old sessions, or only their artifacts, and what belongs to no session.

import { statSync } from "node:fs";
import { PruneCriteria } from "../../../model/hosting/pruning.ts";
import { servesAnotherDatabase } from "../../adapters/postgres/homes.ts";
import { databaseFile } from "../../adapters/sqlite/open.ts";
import { badInput, messageOf } from "../../base/errors.ts";
import { checkpointsFolder } from "../../base/home.ts";
import type { StoreLocation } from "../../core/source.ts";
import type { Store } from "../../core/store.ts";
import { freeCheckpoints } from "./checkpoints.ts";
import { findLeftovers, pruneLeftover } from "./leftovers.ts";
import { RemainingSessions } from "./remaining-sessions.ts";
import type { PruneContext, PruneOptions, PruneReport } from "./report.ts";
import { pruneTree } from "./trees.ts";

/** Rewriting a larger journal could outlast the time that a running session's commit waits. */
const LARGEST_SHRUNK_IN_USE = 256 * 1024 * 1024;

/** A misspelt `dryRun` must not remove anything. */
function parseOptions(options: PruneOptions): { criteria: PruneCriteria; dryRun: boolean } {
  const {
    dryRun = false,
    artifactsOnly = false,
    includeUnfinished = false,
    includeUnmerged = false,
    ...rest
  } = options ?? {};
  const { data: criteria } = PruneCriteria.safeParse({
    ...rest,
    artifactsOnly,
    includeUnfinished,
    includeUnmerged,
  });
  if (criteria !== undefined && typeof dryRun === "boolean") return { criteria, dryRun };
  throw badInput(
    "prune takes olderThanMs, a whole number from 0, and the booleans artifactsOnly, includeUnfinished, includeUnmerged and dryRun; correct the options",
  );
}

async function isInUse(store: Store): Promise<boolean> {
  for (const { id } of await store.sessions()) if (await store.isOwned(id)) return true;
  return false;
}

async function shrinkJournal({ store, home, database, report }: PruneContext): Promise<void> {
  if (
    database === null &&
    statSync(databaseFile(home)).size > LARGEST_SHRUNK_IN_USE &&
    (await isInUse(store))
  ) {
    report.journal_note = "it is over 256 MiB and a session is open; prune again when none is";
    return;
  }
  try {
    report.journal_bytes = await store.shrink();
  } catch (error) {
    report.journal_note = `${messageOf(error)}; prune again when there is room for two copies of what it holds`;
  }
}

async function shrinkCheckpoints({ store, home, report }: PruneContext): Promise<void> {
  try {
    const bytes = await freeCheckpoints(store, home);
    if (bytes > 0) report.checkpoint_bytes = bytes;
  } catch (error) {
    report.checkpoint_note = `${messageOf(error)}; prune again when there is room, or remove ${checkpointsFolder(home)} if it is damaged`;
  }
}

/** Without a store nothing is removed, since the home's folders may be those of a database that was not named. */
export async function prune(
  store: Store | null,
  location: StoreLocation,
  options: PruneOptions,
  now: Date,
): Promise<PruneReport> {
  const asked = parseOptions(options);
  const report: PruneReport = { pruned: [], kept: [], leftovers: [], freed_bytes: 0, journal_bytes: 0 };
  if (store === null) return report;

  const rows = await store.sessions();
  const remaining = new RemainingSessions(store, rows, await store.inheritances());
  const context = { ...location, ...asked, store, nowMs: now.getTime(), remaining, report };
  // Measured first, as removing a fork also removes what was left of its source.
  const isShared =
    location.database !== null && (await servesAnotherDatabase(store.documents, location.home));
  const leftovers = isShared ? [] : findLeftovers(context, rows);

  const ids = new Set(rows.map(({ id }) => id));
  // Newest first, so that a fork is settled before its source.
  for (const row of rows) if (row.parentId === null || !ids.has(row.parentId)) await pruneTree(context, row);
  for (const leftover of leftovers) await pruneLeftover(context, leftover);
  if (!asked.dryRun && !asked.criteria.artifactsOnly) {
    await shrinkCheckpoints(context);
    await shrinkJournal(context);
  }

  const files = [...report.pruned, ...report.leftovers];
  report.freed_bytes = files.reduce(
    (sum, { bytes }) => sum + bytes,
    report.journal_bytes + (report.checkpoint_bytes ?? 0),
  );
  return report;
}
