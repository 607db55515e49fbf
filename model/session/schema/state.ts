// A session's state. It holds ids, sizes and hashes, and grows with open work rather than with history.
import * as z from "zod";
import { Job, JobStatus } from "../../calls/job.ts";
import { JobOwner } from "../../calls/mail.ts";
import { Stop } from "../../calls/stop.ts";
import { Wait } from "../../calls/wait.ts";
import { Count, MAX_COUNT, Millis } from "../../common/count.ts";
import { PromptCount, Usage } from "../../common/usage.ts";
import { BudgetLevel } from "../../limits/budget.ts";
import { Pass } from "../../limits/compaction.ts";
import { Spend } from "../../limits/spend-limit.ts";
import { Summarizing } from "../../limits/summary.ts";
import { OptionalPart } from "../../turn/omission.ts";
import { RepeatCount } from "../../turn/progress.ts";
import { Retry } from "../../turn/retry.ts";
import { Phase } from "../../turn/turn.ts";
import { Config, Id, Intent, Sha256, TextRef, Windows, WorkResult } from "./facts.ts";
import { Density, SuiteReport } from "./long-run-facts.ts";
import { Ending, StopReason } from "./reasons.ts";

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
});
export type OpenCall = z.infer<typeof OpenCall>;

/** A call that code in the kernel has made, and that has not settled. */
const OpenNestedCall = OpenCall.pick({ name: true, arguments: true, intent: true }).extend({
  parent: Id,
  startedAt: Millis,
});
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
  /** What its call's settle has charged already. */
  charged: Usage,
  job: Job,
  /** A crash has ended its work, which runs again when the turn continues. */
  interrupted: z.literal(true).optional(),
  /** The child that it holds. One that a crash has put to sleep goes on when its parent does. */
  child: z.strictObject({ id: Id, quietSince: Millis, stalled: z.boolean(), asleep: z.boolean() }).optional(),
});
export type OpenJob = z.infer<typeof OpenJob>;

const PendingMessage = z.discriminatedUnion("kind", [
  z.strictObject({ kind: z.literal("message"), id: Id }),
  z.strictObject({ kind: z.literal("reminder") }),
  z.strictObject({ kind: z.literal("job"), id: Id, name: z.string(), status: JobStatus, result: WorkResult }),
]);
export type PendingMessage = z.infer<typeof PendingMessage>;

const InternalTask = z.strictObject({
  kind: z.enum(["measure", "summary", "tree", "verify"]),
  since: Millis,
});
export type InternalTask = z.infer<typeof InternalTask>;

/** A pass of compaction that waits for its summary. */
const Compacting = z.strictObject({
  pass: Pass,
  density: Density,
  trigger: Count,
  since: Millis,
  tokensBefore: Count,
  messagesBefore: Count,
  messagesKept: Count,
  summarizing: Summarizing,
  summary: TextRef.nullable(),
});
export type Compacting = z.infer<typeof Compacting>;

const RepeatState = z.strictObject({ echoes: z.array(RepeatCount), warnedAt: Count.nullable() });
export type RepeatState = z.infer<typeof RepeatState>;

const Verifying = z.strictObject({
  /** JSON: how each test stood before the work. */
  roster: TextRef,
  /** Of the latest run. */
  report: SuiteReport,
  /** Whether the tree may have changed since, and whether the model has been given that report. */
  stale: z.boolean(),
  told: z.boolean(),
  repairs: Count,
});

/** Where the conversation stands. */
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

/**
 * Parts of the conversation that a session has only once an event has assigned them. Until then they
 * count as in UNASSIGNED, so a journal from before their rules is decided as it was.
 */
const occasional = z.strictObject({
  /** Answers in a row that broke the output schema. */
  corrections: Count,
  errand: InternalTask.nullable(),
  /** An end that waits for the tree to be read. */
  ending: Ending.nullable(),
  /** The last request's size and a high guess at what has come since, or UNMEASURED. */
  contextTokens: Count,
  compacting: Compacting.nullable(),
  repeats: RepeatState,
  timeouts: RepeatState,
  wrappedUp: z.boolean(),
  /** How many of the fallback models this run has gone through. */
  fallback: Count,
  /** The parts that requests have gone without since the last reply. */
  omitted: z.array(OptionalPart),
  /** The jobs in the last note, as model/calls/jobs-note.ts marks them. */
  notedJobs: z.array(z.string()).nullable(),
  /** The request at which the provider's count of the prompt last moved. */
  counted: PromptCount.nullable(),
  /** Digests of the turn's first reading and its latest. `dirty` if something may have written since. */
  tree: z.strictObject({ first: Sha256, latest: Sha256, dirty: z.boolean() }).nullable(),
  verifying: Verifying.nullable(),
  /** Null if the turn began before spending was counted. */
  turnSpent: Spend.nullable(),
});
export type OptionalSlots = z.infer<typeof occasional>;

export const UNMEASURED = MAX_COUNT;
export const NO_REPEATS: RepeatState = { echoes: [], warnedAt: null };

export const UNASSIGNED: OptionalSlots = {
  corrections: 0,
  errand: null,
  ending: null,
  contextTokens: UNMEASURED,
  compacting: null,
  repeats: NO_REPEATS,
  timeouts: NO_REPEATS,
  wrappedUp: false,
  fallback: 0,
  omitted: [],
  notedJobs: [],
  counted: null,
  tree: null,
  verifying: null,
  turnSpent: null,
};

/** The same for what a rewind does not take back. */
const lessons = z.strictObject({
  /** What providers' refusals have taught, by model. */
  windows: Windows,
  /** How each budget stood when the session last said so, by its id. */
  standings: z.record(Id, BudgetLevel),
  /** By the session, and by the subagents that have reported to it. */
  spent: Spend,
  /** What the tree had spent when the run was granted its limit. */
  grantedAt: Spend.nullable(),
});
type Sometimes = OptionalSlots & z.infer<typeof lessons>;

/** What has happened in the world, wherever the conversation stands. */
const lasting = {
  config: Config.nullable(),
  usage: Usage,
  /** A rewind that is waiting for the jobs which it stopped. */
  rewinding: z.strictObject({ since: Millis, orphans: z.array(Id) }).nullable(),
};

/** The part of the state that a rewind takes back. */
export const ConversationState = z.strictObject({
  ...conversation,
  ...occasional.partial().shape,
  calls: z.record(Id, OpenCall),
  mail: z.record(z.string(), PendingMessage),
});
export type ConversationState = z.infer<typeof ConversationState>;

/** The slots that an event assigns. In `calls`, `nestedCalls`, `jobs` and `mail` it assigns by key, and null removes. */
export const Next = z
  .strictObject({
    ...conversation,
    ...occasional.shape,
    ...lasting,
    ...lessons.shape,
    calls: z.record(Id, OpenCall.nullable()),
    nestedCalls: z.record(Id, OpenNestedCall.nullable()),
    jobs: z.record(Id, OpenJob.nullable()),
    mail: z.record(z.string(), PendingMessage.nullable()),
  })
  .partial();
export type Next = z.infer<typeof Next>;

type Slots = Required<Omit<Next, "calls" | "nestedCalls" | "jobs" | "mail" | keyof Sometimes>> &
  Partial<Sometimes>;

export type SessionState = Slots & {
  /** How many events there have been. */
  sequence: number;
  /** In the order that the model made them. */
  calls: Readonly<Record<string, OpenCall>>;
  /** Absent until the first. A rewind leaves them, as it leaves the kernel. */
  nestedCalls?: Readonly<Record<string, OpenNestedCall>>;
  jobs: Readonly<Record<string, OpenJob>>;
  /** By the sequence of the event that brought each letter. */
  mail: Readonly<Record<string, PendingMessage>>;
};
