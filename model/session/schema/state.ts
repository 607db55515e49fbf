// A session's state. It holds ids, sizes and hashes, and grows with open work rather than with history.

import * as z from "zod";
import { Job, JobStatus } from "../../calls/job.ts";
import { JobOwner } from "../../calls/mail.ts";
import { Stop } from "../../calls/stop.ts";
import { Wait } from "../../calls/wait.ts";
import { Count, Millis } from "../../common/count.ts";
import { Usage } from "../../common/usage.ts";
import { BudgetLevel } from "../../limits/budget.ts";
import { Spend } from "../../limits/spend-limit.ts";
import { ReasonCode } from "../../policies/facts.ts";
import { Retry } from "../../turn/retry.ts";
import { Phase } from "../../turn/turn.ts";
import { CallApproval, SubagentQuestions } from "./approvals.ts";
import { CheckpointState } from "./checkpoints.ts";
import { Windows } from "./compaction.ts";
import { Config } from "./config.ts";
import { Id, Intent, TextRef, WorkResult } from "./facts.ts";
import { PolicyPast, WatchedCall } from "./policies.ts";
import { JudgedCall } from "./programs.ts";
import { EndDetails, StopReason } from "./reasons.ts";
import { Rule } from "./rules.ts";
import { type Slot, slot } from "./topic.ts";
import { ofAllTopics } from "./topics.ts";
import { DeniedWrites } from "./written.ts";

/** A call of the open batch that has not settled. */
const OpenCall = z.strictObject({
  name: z.string(),
  arguments: TextRef,
  intent: Intent,
  attempts: Count,
  /** Null while it is held back. */
  startedAt: Millis.nullable(),
  /** It has started, and its work waits for the kernel. */
  queued: z.boolean().optional(),
  /** Its tool has been told to stop waiting. */
  waitExpired: z.literal(true).optional(),
  approval: CallApproval.optional(),
  /** Its current attempt started on a person's approval. */
  approved: z.literal(true).optional(),
});
export type OpenCall = z.infer<typeof OpenCall>;

/** A call that code in the kernel has made, and that has not settled. */
const OpenNestedCall = OpenCall.pick({ name: true, arguments: true, intent: true, waitExpired: true }).extend(
  {
    parent: Id,
    startedAt: Millis,
  },
);
export type OpenNestedCall = z.infer<typeof OpenNestedCall>;

/** A job that has not ended. */
const OpenJob = z.strictObject({
  owner: JobOwner,
  name: z.string(),
  arguments: TextRef,
  narrowTo: Count.nullable(),
  startedAt: Millis,
  /** The sequence of its job.started event. */
  sequence: Count,
  /** Whether a user is still blocked on it. */
  blocking: z.boolean(),
  dismissed: z.boolean(),
  /** What was charged already, when its call settled. */
  charged: Usage,
  job: Job,
  /** A crash has ended its work, which runs again when the turn continues. */
  interrupted: z.literal(true).optional(),
  /** The subagent that it holds. After a crash it is `asleep`, and continues when its parent does. */
  child: z
    .strictObject({
      id: Id,
      quietSince: Millis,
      stalled: z.boolean(),
      asleep: z.boolean(),
      asking: SubagentQuestions.optional(),
    })
    .optional(),
});
export type OpenJob = z.infer<typeof OpenJob>;

const PendingMessage = z.discriminatedUnion("kind", [
  z.strictObject({ kind: z.literal("message"), id: Id }),
  z.strictObject({ kind: z.literal("reminder") }),
  z.strictObject({ kind: z.literal("job"), id: Id, name: z.string(), status: JobStatus, result: WorkResult }),
]);
export type PendingMessage = z.infer<typeof PendingMessage>;

/** The state of the conversation. */
const conversation = {
  phase: Phase,
  turnId: Id.nullable(),
  iterations: Count,
  turnUsage: Usage,
  answer: z.array(TextRef),
  /** Whether the last thing that the model was shown has no reply yet. */
  replyOwed: z.boolean(),
  reminders: Count,
  /** A run is one stretch of a turn; `resume` starts another, with fresh limits. */
  runStartedAt: Millis,
  rounds: Count,
  warnedOfShortfall: z.boolean(),
  /** When the model last answered while jobs were running. */
  waitingSince: Millis,
  request: z.strictObject({ retry: Retry, sentAt: Millis.nullable(), backoff: Wait.nullable() }).nullable(),
  stopping: z.strictObject({ reason: StopReason, stop: Stop }).nullable(),
};

export const Ending = z.strictObject({
  rule: Rule,
  outcome: z.enum(["failed", "limit", "cancelled"]),
  why: EndDetails,
});
export type Ending = z.infer<typeof Ending>;

const SLOTS = {
  /** An end of the turn that waits for a snapshot. It names a rule, so no topic can hold it. */
  ending: slot(Ending.nullable(), null),
  ...ofAllTopics("state"),
};

type OfEachSlot<Field extends keyof Slot> = { [Name in keyof typeof SLOTS]: (typeof SLOTS)[Name][Field] };

function ofEachSlot<Field extends keyof Slot>(field: Field): OfEachSlot<Field> {
  const slots = Object.entries<Slot>(SLOTS);
  return Object.fromEntries(slots.map(([name, each]) => [name, each[field]])) as OfEachSlot<Field>;
}

/**
 * Parts of the conversation that a session has only once an event has assigned them. Until then they
 * count as in UNASSIGNED, so a journal from before their rules is decided as it was.
 */
const OptionalSlots = z.strictObject(ofEachSlot("schema"));
export type OptionalSlots = z.infer<typeof OptionalSlots>;

export const UNASSIGNED: OptionalSlots = ofEachSlot("initial");

/** Also absent until assigned, but a rewind does not take these back. */
const LastingSlots = z.strictObject({
  /** The windows learned from providers' refusals, by model. */
  windows: Windows,
  /** The status of each budget that the session last recorded, by its id. */
  standings: z.record(Id, BudgetLevel),
  /** By the session, and by the subagents that have reported to it. */
  spent: Spend,
  /** What the tree had spent when the run was granted its limit. */
  grantedAt: Spend.nullable(),
  checkpoint: CheckpointState,
  /** What the conditions of policies remember of the whole tree, as this session last saw it. */
  policyPast: PolicyPast,
  /** By the id of a call whose work has not ended, if a policy asks about it. */
  watchedCalls: z.record(Id, WatchedCall),
  /** By the id of a `passed` condition: why the latest call that was like its own did not count. */
  uncounted: z.record(z.string(), ReasonCode),
  /** By the id of a call that matched something, under policies that judge what calls then do. */
  judgedCalls: z.record(Id, JudgedCall),
  deniedWrites: DeniedWrites,
});
type AbsentAtFirst = OptionalSlots & z.infer<typeof LastingSlots>;

/** What has happened outside the conversation, which a rewind cannot undo. */
const lasting = {
  config: Config.nullable(),
  usage: Usage,
  /** A rewind that is waiting for the jobs which it stopped. */
  rewinding: z.strictObject({ since: Millis, orphans: z.array(Id) }).nullable(),
};

/** The part of the state that a rewind takes back. */
export const ConversationState = z.strictObject({
  ...conversation,
  ...OptionalSlots.partial().shape,
  calls: z.record(Id, OpenCall),
  mail: z.record(z.string(), PendingMessage),
});
export type ConversationState = z.infer<typeof ConversationState>;

/** The slots that an event assigns. In `calls`, `nestedCalls`, `jobs` and `mail` it assigns by key, and null removes. */
export const Next = z
  .strictObject({
    ...conversation,
    ...OptionalSlots.shape,
    ...lasting,
    ...LastingSlots.shape,
    calls: z.record(Id, OpenCall.nullable()),
    nestedCalls: z.record(Id, OpenNestedCall.nullable()),
    jobs: z.record(Id, OpenJob.nullable()),
    mail: z.record(z.string(), PendingMessage.nullable()),
  })
  .partial();
export type Next = z.infer<typeof Next>;

type Slots = Required<Omit<Next, "calls" | "nestedCalls" | "jobs" | "mail" | keyof AbsentAtFirst>> &
  Partial<AbsentAtFirst>;

export type SessionState = Slots & {
  /** How many events there have been. */
  sequence: number;
  /** In the order that the model made them. */
  calls: Readonly<Record<string, OpenCall>>;
  /** Absent until the first. A rewind leaves them, as it leaves the kernel. */
  nestedCalls?: Readonly<Record<string, OpenNestedCall>>;
  jobs: Readonly<Record<string, OpenJob>>;
  /** The pending messages, by the sequence of the event that brought each. */
  mail: Readonly<Record<string, PendingMessage>>;
};
