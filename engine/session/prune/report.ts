// The options and the result of a prune.
import type { PruneCriteria, PruneObstacle } from "../../../model/hosting/pruning.ts";
import type { StoreLocation } from "../../core/source.ts";
import type { Store } from "../../core/store.ts";
import type { RemainingSessions } from "./remaining-sessions.ts";

export interface PruneOptions {
  /** A tree is old if none of its sessions has had a record for this long. */
  olderThanMs: number;
  /** Keep the journals, and remove only artifacts and kernel snapshots. */
  artifactsOnly?: boolean;
  /** Also prune trees that are unfinished, or that a server which is gone had loaded. */
  includeUnfinished?: boolean;
  /** Also prune subagents' unmerged work and conflicts. */
  includeUnmerged?: boolean;
  /** Only report. */
  dryRun?: boolean;
}

export interface PruneReport {
  /** Each tree by its root. `bytes` are those of files, without the journal's. */
  pruned: { session_id: string; name: string | null; sessions: number; bytes: number }[];
  /** What is old, but stays. `paths` says where unmerged work is. */
  kept: { session_id: string; name: string | null; reason: PruneObstacle; paths: string[] }[];
  /** Folders that belonged to no session. */
  leftovers: { path: string; bytes: number }[];
  /** In all, with `journal_bytes` and `checkpoint_bytes`. */
  freed_bytes: number;
  /** How much journal.db shrank. It is 0 in a dry run, and on PostgreSQL. */
  journal_bytes: number;
  /** Why journal.db was left at its size. */
  journal_note?: string;
  /** The contents of checkpoints that were freed, if any. A dry run does not count them. */
  checkpoint_bytes?: number;
  /** Why they could not be freed. */
  checkpoint_note?: string;
}

/** What the steps of one prune share. */
export interface PruneContext extends StoreLocation {
  store: Store;
  criteria: PruneCriteria;
  dryRun: boolean;
  nowMs: number;
  remaining: RemainingSessions;
  report: PruneReport;
}
