// Subagents, as their parent's journal records them. Stored names say "child".
import * as z from "zod";
import { Count, Millis, PositiveCount } from "../../common/count.ts";
import { Usage } from "../../common/usage.ts";
import { Spend } from "../../limits/spend-limit.ts";
import { SpawnRefusal, SubagentLimits, SubagentState, SubagentStatus } from "../../subagents/child.ts";
import { MergeStep, PathFacts } from "../../subagents/merge.ts";
import { withCheckpoint } from "./checkpoints.ts";
import { Id, Report, Sha256, TextRef, WorkEnd } from "./facts.ts";
import type { Topic } from "./topic.ts";

export const WorkspaceMode = z.enum(["shared", "isolated"]);
export type WorkspaceMode = z.infer<typeof WorkspaceMode>;

/** All that is needed to create a subagent, so that it can be done again after a crash. `config` is JSON. */
export const SpawnSpec = z.strictObject({
  name: TextRef.nullable(),
  model: z.string(),
  workspace: WorkspaceMode,
  blueprint: z.string().optional(),
  config: TextRef.optional(),
  /** Of an isolated subagent's copy: its files, and those that the file system could not clone. */
  copy: z.strictObject({ files: Count, uncloned: Count }).optional(),
});
export type SpawnSpec = z.infer<typeof SpawnSpec>;

/** A subagent has one assignment at a time, and each is a job of its parent. */
const ofAssignment = { child_id: Id, job_id: Id };

/** `paths` and `dropped` are JSON lists. With an `error`, the copy has been kept. */
const ofHandBack = {
  paths: TextRef,
  conflicts_folder: z.string(),
  error: TextRef.optional(),
  dropped: TextRef.optional(),
};

/** The changes of a subagent that did not finish, as a JSON list of paths, and the copy that still holds them. */
const ofUnfinished = { paths: TextRef, folder: z.string() };

/** What a parent found once its subagent had been closed. */
export const SubagentEnd = z.strictObject({
  standing: SubagentState,
  /** Of this assignment, including the subagent's own subagents. */
  usage: Usage,
  spend: Spend.optional(),
  /** The last hash of the subagent's journal. Null if it could not be opened. */
  head: Sha256.nullable(),
  handBack: z.strictObject({ ...ofHandBack, facts: z.array(PathFacts) }).optional(),
  unfinished: z.strictObject(ofUnfinished).optional(),
});
export type SubagentEnd = z.infer<typeof SubagentEnd>;

export const SUBAGENTS_TOPIC = {
  rules: {
    child: [
      "subagents",
      "Says whether a subagent, which is another session, may start, when it has stalled, and what it reports.",
    ],
    merge: [
      "subagents",
      "Decides, path by path, what of an isolated subagent's work goes into its parent's directory.",
    ],
  },
  config: {
    children: SubagentLimits.optional(),
    /** A subagent's position in its tree. It spends from the root's budgets. */
    origin: z.strictObject({ parent: Id, root: Id, depth: PositiveCount }).optional(),
  },
  inputs: {
    /** A task for a new subagent, or with no `birth` for one that has reported. `running` counts the tree's subagents. */
    assign: { ...ofAssignment, prompt: TextRef, label: TextRef, birth: SpawnSpec.nullable(), running: Count },
    dismiss: { child_id: Id },
    /** The end of a job that holds a subagent. With a turn id, it may start a turn. */
    report: {
      work: Id,
      end: WorkEnd,
      report: Report,
      child: SubagentEnd,
      turnId: Id.nullable(),
      ...withCheckpoint,
    },
  },
  events: {
    "child.spawned": { ...ofAssignment, prompt: TextRef, ...SpawnSpec.shape },
    "child.reassigned": { ...ofAssignment, prompt: TextRef },
    "child.refused": { child_id: Id, cause: SpawnRefusal },
    "child.interrupted": ofAssignment,
    "child.resumed": ofAssignment,
    "child.progressed": { ...ofAssignment, quiet_ms: Millis },
    "child.stalled": { ...ofAssignment, quiet_ms: Millis },
    "child.merged": { ...ofAssignment, ...ofHandBack, steps: z.array(MergeStep) },
    "child.kept_aside": { ...ofAssignment, ...ofUnfinished },
    "child.reported": {
      ...ofAssignment,
      status: SubagentStatus,
      usage: Usage,
      spend: Spend.optional(),
      journal_head: Sha256.nullable(),
    },
  },
} satisfies Topic;
