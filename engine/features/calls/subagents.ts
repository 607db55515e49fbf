// A session's children, as its tools and its kernel reach them.
import * as z from "zod";
import type { Usage } from "../../../model/common/usage.ts";
import { Workspace } from "../../../model/session/schema/child-facts.ts";
import type { ChildStatus } from "../../../model/subagents/child.ts";

const text = z.string().regex(/[^\s\0]/, "must not be blank");

export const SpawnRequest = z.object({
  prompt: text.describe("The whole task: the child sees none of your conversation"),
  name: z.string().nullish(),
  workspace: z.enum(Workspace.options).nullish(),
  model: z.string().nullish(),
  blueprint: z.string().nullish(),
  config: z.record(z.string(), z.unknown()).nullish().describe("For the blueprint"),
});
export type SpawnRequest = z.infer<typeof SpawnRequest>;

export interface HandBackInfo {
  /** The paths that now are as the child left them, and those that stayed the parent's. */
  taken: string[];
  conflicts: string[];
  /** Where the child's versions of the conflicts are. */
  conflicts_folder: string;
  /** The ignored dependency and cache folders, and each .git, that were removed with the copy. */
  dropped?: string[];
  /** Why it is not complete. The child's copy has then been kept. */
  error?: string;
}

export interface UnfinishedWork {
  /** The paths that the child wrote or removed. None was merged. */
  paths: string[];
  /** Its copy, which holds them. */
  folder: string;
}

export interface ChildInfo {
  id: string;
  name: string | null;
  /** Of its latest assignment. */
  status: ChildStatus | "running";
  model: string;
  workspace: Workspace;
  blueprint?: string;
  /** Of the assignments that it has reported, with that of its own children. */
  usage: Usage;
  hand_back?: HandBackInfo;
  /** If its latest assignment ended without an answer and left changes in its copy. */
  unfinished?: UnfinishedWork;
}

export interface Child {
  info: ChildInfo;
  /** The job of its latest assignment. */
  job: string;
  /** Of an isolated child's copy: its files, and those that the file system could not clone. */
  copy?: { files: number; uncloned: number } | undefined;
  /** Null while it runs. `text` is what its parent's model is told. */
  report: { text: string; answer: string } | null;
}

/** A `child` is an id or a name. A repeat of a `key` does nothing twice. Errors are in words for the model. */
export interface Children {
  spawn(request: SpawnRequest, key: string, signal: AbortSignal): Promise<Child>;
  list(): Child[];
  /** Waits, for at most the blocking budget, for one child or else for all whose reports the model is owed. */
  collect(child: string | null, signal: AbortSignal): Promise<Child[]>;
  message(child: string, text: string, key: string, signal: AbortSignal): Promise<Child>;
  /** Stops it, and waits for its report as `collect` does. */
  cancel(child: string, signal: AbortSignal): Promise<Child>;
}

export function titleOf({ id, name }: Pick<ChildInfo, "id" | "name">): string {
  return name === null ? id : `${name} (${id})`;
}
