// A subagent, as results and tools describe it.
import type { Usage } from "../../model/common/usage.ts";
import type { WorkspaceMode } from "../../model/session/schema/subagents.ts";
import type { SubagentStatus } from "../../model/subagents/child.ts";

export interface HandBackInfo {
  /** The paths that were merged, and those where the parent's version was kept. */
  taken: string[];
  conflicts: string[];
  /** Where the subagent's versions of the conflicts are. */
  conflicts_folder: string;
  /** The ignored dependency and cache folders, and each .git, that were removed with the copy. */
  dropped?: string[];
  /** Why the merge did not complete. The subagent's copy has then been kept. */
  error?: string;
}

export interface UnfinishedWork {
  /** The paths that the subagent wrote or removed. None was merged. */
  paths: string[];
  /** Its copy, which holds them. */
  folder: string;
}

export interface SubagentInfo {
  id: string;
  name: string | null;
  /** Of its latest assignment. */
  status: SubagentStatus | "running";
  model: string;
  workspace: WorkspaceMode;
  blueprint?: string;
  /** Of the assignments that it has reported, with that of its own subagents. */
  usage: Usage;
  hand_back?: HandBackInfo;
  /** If its latest assignment ended without an answer and left changes in its copy. */
  unfinished?: UnfinishedWork;
}

export interface Subagent {
  info: SubagentInfo;
  /** The job of its latest assignment. */
  job: string;
  /** Of an isolated subagent's copy: its files, and those that the file system could not clone. */
  copy?: { files: number; uncloned: number } | undefined;
  /** Null while it runs. `text` is what its parent's model is told. */
  report: { text: string; answer: string } | null;
}

export function titleOf({ id, name }: Pick<SubagentInfo, "id" | "name">): string {
  return name === null ? id : `${name} (${id})`;
}
