// Snapshots of the session's directory, which tell what a turn has changed.
import * as z from "zod";
import { Count } from "../../common/count.ts";
import { Change, Difference } from "../../workspace/changes.ts";
import { withCheckpoint } from "./checkpoints.ts";
import { ofTurn, Sha256, TextRef } from "./facts.ts";
import { stopsProcesses } from "./tasks.ts";
import { slot, type Topic } from "./topic.ts";

/** Before the turn's work, or after it. */
export const Stage = z.enum(["before", "after"]);
export type Stage = z.infer<typeof Stage>;

export const SnapshotSummary = z.strictObject({ digest: Sha256, files: Count, partial: z.boolean() });
export type SnapshotSummary = z.infer<typeof SnapshotSummary>;

export const CHANGES_TOPIC = {
  rules: {
    changes: [
      "workspace",
      "Tells which files a turn has changed, from snapshots of the directory before and after.",
    ],
  },
  config: { readsTree: z.literal(true).optional() },
  state: {
    /** Digests of the turn's first snapshot and its latest. `dirty` if something may have written since. */
    tree: slot(z.strictObject({ first: Sha256, latest: Sha256, dirty: z.boolean() }).nullable(), null),
  },
  inputs: {
    /** `paths` is a JSON list, with a difference for each. */
    tree: { reading: SnapshotSummary, paths: TextRef, differences: z.array(Difference), ...withCheckpoint },
  },
  events: {
    "tree.reading": { ...ofTurn, against: Sha256.nullable(), ...stopsProcesses },
    /** `paths` is a JSON list, and `changes` says what became of each. */
    "tree.read": {
      ...ofTurn,
      stage: Stage,
      ...SnapshotSummary.shape,
      paths: TextRef,
      changes: z.array(Change.nullable()),
    },
  },
} satisfies Topic;
