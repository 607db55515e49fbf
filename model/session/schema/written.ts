// Writes that the policies judge after they were made, from a checkpoint.
import * as z from "zod";
import { Count } from "../../common/count.ts";
import { Writer, WriteStep } from "../../policies/written.ts";
import { Ranges, withCheckpoint } from "./checkpoints.ts";
import { Id, Report, Sha256, TextRef, WorkEnd } from "./facts.ts";
import { JudgementData } from "./policies.ts";
import type { Topic } from "./topic.ts";

/** Some of the changes between two trees. */
export const ChangeSet = z.strictObject({ from: Sha256, to: Sha256, files: Ranges });
export type ChangeSet = z.infer<typeof ChangeSet>;

const verdict = {
  ...ChangeSet.shape,
  step: WriteStep,
  /** The calls that it fails. A job goes by the id of its call. */
  calls: z.array(Id),
  law: z.string(),
  policies: z.array(JudgementData),
};

/** A verdict that the engine has yet to carry out and report on. */
const PendingWrite = z.strictObject(verdict);
export type PendingWrite = z.infer<typeof PendingWrite>;

/** An open call or job that will fail for what it wrote, unless a person approves. */
const FailingCall = z.strictObject({
  law: z.string(),
  says: TextRef,
  /** What its result says. */
  note: TextRef.optional(),
  /** If a person may approve all that was put back. */
  question: z
    .strictObject({
      laws: z.array(z.string()),
      changes: z.array(ChangeSet),
      /** What the person is shown. */
      shown: TextRef.optional(),
      /** How its work ended, once it has. */
      ended: z.strictObject({ end: WorkEnd, report: Report }).optional(),
    })
    .optional(),
});
export type FailingCall = z.infer<typeof FailingCall>;

export const DeniedWrites = z.strictObject({
  /** Oldest first. Each checkpoint adds at most two. */
  pending: z.array(PendingWrite),
  calls: z.record(Id, FailingCall),
});
export type DeniedWrites = z.infer<typeof DeniedWrites>;

const report = {
  /** What the model is told. */
  note: TextRef,
  /** The folder that holds what was displaced. */
  kept_at: TextRef.optional(),
  /** How many paths could not be put back. The note says why. */
  failures: Count,
};

export const WRITTEN_TOPIC = {
  rules: {
    written: [
      "policies",
      "Judges the writes that a checkpoint shows, and has those put back that are not allowed.",
    ],
  },
  config: {
    /** The policies have `writes` matches, which each checkpoint answers. */
    judgesWrites: z.literal(true).optional(),
  },
  inputs: {
    /** The engine has carried out the oldest pending verdict. `shown` is for a person, if one is to be asked. */
    writes_handled: { ...report, shown: TextRef.optional(), ...withCheckpoint },
  },
  events: {
    /** Only for writes that some policy may match or count. */
    "writes.judged": { ...verdict, law: z.string().optional(), writer: Writer },
    "writes.handled": {
      ...report,
      step: WriteStep,
      law: z.string(),
      calls: z.array(Id),
      mailed: z.boolean(),
    },
    /** A person has approved the writes that were put back. They are made again, and the call is not run again. */
    "writes.applying": { tool_call_id: Id, approval_id: Id, changes: z.array(ChangeSet) },
  },
} satisfies Topic;
