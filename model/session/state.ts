// A session's state. It holds ids, sizes and hashes, and grows with open work rather than with history.
import * as z from "zod";
import { Count, Millis } from "../count.ts";
import { Job, JobStatus } from "../job.ts";
import { JobOwner } from "../mail.ts";
import { Retry } from "../retry.ts";
import { Stop } from "../stop.ts";
import { Phase } from "../turn.ts";
import { Usage } from "../usage.ts";
import { Wait } from "../wait.ts";
import { Config, Id, Intent, TextRef, WorkResult } from "./facts.ts";

/** A call of the open batch that has not settled. */
const OpenCall = z.strictObject({
  name: z.string(),
  arguments: TextRef,
  intent: Intent,
  attempts: Count,
  /** Null while it is held back. */
  startedAt: Millis.nullable(),
});
export type OpenCall = z.infer<typeof OpenCall>;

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
});
export type OpenJob = z.infer<typeof OpenJob>;

const Letter = z.discriminatedUnion("kind", [
  z.strictObject({ kind: z.literal("message"), id: Id }),
  z.strictObject({ kind: z.literal("reminder") }),
  z.strictObject({ kind: z.literal("job"), id: Id, name: z.string(), status: JobStatus, result: WorkResult }),
]);
export type Letter = z.infer<typeof Letter>;

export const StopReason = z.enum(["cancel", "close", "timeout", "rewind"]);
export type StopReason = z.infer<typeof StopReason>;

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
});
export type Occasional = z.infer<typeof occasional>;

export const UNASSIGNED: Occasional = { corrections: 0 };

/** What has happened in the world, wherever the conversation stands. */
const lasting = {
  config: Config.nullable(),
  usage: Usage,
  /** A rewind that is waiting for the jobs which it stopped. */
  rewinding: z.strictObject({ since: Millis, orphans: z.array(Id) }).nullable(),
};

/** The part of the state that a rewind takes back. */
export const Conversation = z.strictObject({
  ...conversation,
  ...occasional.partial().shape,
  calls: z.record(Id, OpenCall),
  mail: z.record(z.string(), Letter),
});
export type Conversation = z.infer<typeof Conversation>;

/** The slots that an event assigns. In `calls`, `jobs` and `mail` it assigns by key, and null removes. */
export const Next = z
  .strictObject({
    ...conversation,
    ...occasional.shape,
    ...lasting,
    calls: z.record(Id, OpenCall.nullable()),
    jobs: z.record(Id, OpenJob.nullable()),
    mail: z.record(z.string(), Letter.nullable()),
  })
  .partial();
export type Next = z.infer<typeof Next>;

type Slots = Required<Omit<Next, "calls" | "jobs" | "mail" | keyof Occasional>> & Partial<Occasional>;

export type SessionState = Slots & {
  /** How many events there have been. */
  sequence: number;
  /** In the order that the model made them. */
  calls: Readonly<Record<string, OpenCall>>;
  jobs: Readonly<Record<string, OpenJob>>;
  /** By the sequence of the event that brought each letter. */
  mail: Readonly<Record<string, Letter>>;
};
