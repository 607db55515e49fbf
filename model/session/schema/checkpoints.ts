// Checkpoints: the directory's files as they were before and after each piece of work that may write.
import * as z from "zod";
import { Count } from "../../common/count.ts";
import { CallFacts } from "../../policies/facts.ts";
import { Change } from "../../workspace/changes.ts";
import { Author } from "../../workspace/checkpoint.ts";
import { Id, Sha256, TextRef } from "./facts.ts";
import type { Topic } from "./topic.ts";

/** The most paths that one event lists. The store has them all. */
export const MAX_LISTED_CHANGES = 1000;

const listed = {
  /** Files and links. A side is `unrestorable` if its content was not kept. */
  changes: z.array(
    z.strictObject({ path: TextRef, change: Change, unrestorable: z.literal(true).optional() }),
  ),
  /** How many more there were. */
  unlisted: Count.optional(),
  /** How many folders came, went or changed their mode. */
  folders: Count.optional(),
};

/** A process that an earlier command had left running may have been alive, and may have made any of the changes. */
const background = { background: z.literal(true).optional() };

/** `unkept` counts the files whose content is not kept, such as those that are too large. */
const tree = { digest: Sha256, files: Count, unkept: Count.optional() };

/** Positions among a checkpoint's changed files and links: from the first, up to but not including the second. */
export const Ranges = z.array(z.strictObject({ from: Count, to: Count }));
export type Ranges = z.infer<typeof Ranges>;

/** Changed files that have the same facts. Those in `yes` are all `writes` matches. */
export const WrittenFiles = z.strictObject({ facts: CallFacts, files: Ranges });
export type WrittenFiles = z.infer<typeof WrittenFiles>;

const Taken = z.strictObject({
  ...tree,
  /** The tree that it was compared with: the session's latest. Null if there is none, or the store has lost it. */
  from: Sha256.nullable(),
  ...listed,
  /** Open work that cannot have written since that tree, such as a call that waits for this checkpoint. */
  idle: z.array(Id).optional(),
  /** The calls of other sessions in the same directory that ran since that tree. */
  others: z.array(Id).optional(),
  /** It follows the writes of an undo, during which nothing of the session runs. */
  byUndo: z.literal(true).optional(),
  /** The tests have been asked for, and wait for this checkpoint. */
  beforeTests: z.literal(true).optional(),
  ...background,
  /** The changes for which a policy's `writes` holds. */
  written: z.array(WrittenFiles).optional(),
  /** With `written`: a subagent's work was being merged. */
  handBack: z.literal(true).optional(),
});
export type Taken = z.infer<typeof Taken>;

export const CheckpointFacts = z.union([Taken, z.strictObject({ error: TextRef })]);
export type CheckpointFacts = z.infer<typeof CheckpointFacts>;

/** Of an input that brings the checkpoint which was taken just before it. */
export const withCheckpoint = { checkpoint: CheckpointFacts.optional() };

export const CheckpointState = z.strictObject({
  /** The latest tree. */
  digest: Sha256.nullable(),
  /** The calls and jobs that have ended since, without a checkpoint. The next one covers them. */
  missed: z.array(Id),
});
export type CheckpointState = z.infer<typeof CheckpointState>;

export const CHECKPOINTS_TOPIC = {
  rules: {
    checkpoint: [
      "workspace",
      "Keeps the directory's files before and after each call that may write, and says who changed them.",
    ],
  },
  config: { checkpoints: z.literal(true).optional() },
  inputs: {
    /** A checkpoint that no end of work brings, such as one that found changes just before a call. */
    checkpoint: { checkpoint: CheckpointFacts },
  },
  events: {
    "checkpoint.taken": tree,
    "checkpoint.failed": { error: TextRef },
    /** A crash cut these calls and jobs. */
    "checkpoint.missed": { work: z.array(Id) },
    "files.changed": {
      by: z.enum([...Author.options, "undo"]),
      tool_call_id: Id.optional(),
      job_id: Id.optional(),
      /** For an overlap: the calls and jobs, any of which may have made any of the changes. */
      candidates: z.array(Id).optional(),
      /** The checkpoint came some time after the work had ended, so it may hold changes from outside too. */
      late: z.literal(true).optional(),
      ...background,
      from: Sha256,
      to: Sha256,
      ...listed,
    },
  },
} satisfies Topic;
