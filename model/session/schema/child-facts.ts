// The values that inputs and events about children are made of.
import * as z from "zod";
import { Count } from "../../common/count.ts";
import { Usage } from "../../common/usage.ts";
import { Spend } from "../../limits/spend-limit.ts";
import { SubagentState } from "../../subagents/child.ts";
import { PathFacts } from "../../subagents/merge.ts";
import { Id, Sha256, TextRef } from "./facts.ts";

export const WorkspaceMode = z.enum(["shared", "isolated"]);
export type WorkspaceMode = z.infer<typeof WorkspaceMode>;

/** All that it takes to create a child, so that this can be done again after a crash. `config` is JSON. */
export const SpawnSpec = z.strictObject({
  name: TextRef.nullable(),
  model: z.string(),
  workspace: WorkspaceMode,
  blueprint: z.string().optional(),
  config: TextRef.optional(),
  /** Of an isolated child's copy: its files, and those that the file system could not clone. */
  copy: z.strictObject({ files: Count, uncloned: Count }).optional(),
});
export type SpawnSpec = z.infer<typeof SpawnSpec>;

/** A child has one assignment at a time, and each is a job of its parent's. */
export const ofAssignment = { child_id: Id, job_id: Id };

/** `paths` and `dropped` are JSON lists. With an `error`, the copy has been kept. */
export const ofHandBack = {
  paths: TextRef,
  conflicts_folder: z.string(),
  error: TextRef.optional(),
  dropped: TextRef.optional(),
};

/** The changes of a subagent that did not finish, as a JSON list of paths, and the copy that still holds them. */
export const ofUnfinished = { paths: TextRef, folder: z.string() };

/** What a parent found once its child had been closed. */
export const SubagentEnd = z.strictObject({
  standing: SubagentState,
  /** Of this assignment, with that of the child's own children. */
  usage: Usage,
  spend: Spend.optional(),
  /** Where the child's journal ended. Null if it could not be opened. */
  head: Sha256.nullable(),
  handBack: z.strictObject({ ...ofHandBack, facts: z.array(PathFacts) }).optional(),
  unfinished: z.strictObject(ofUnfinished).optional(),
});
export type SubagentEnd = z.infer<typeof SubagentEnd>;
