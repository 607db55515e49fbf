// An event is a decision. It names the rule that made it, says what happened in `data`, and carries the
// state that follows in `next`.
import * as z from "zod";
import { AdmissionRefusal } from "../admission.ts";
import { Count, Millis, PositiveCount } from "../count.ts";
import { JobStatus } from "../job.ts";
import { JobOwner } from "../mail.ts";
import { NetworkRefusal } from "../network.ts";
import { PathRefusal } from "../path.ts";
import { Finish, Stumble } from "../reply.ts";
import { FailureKind } from "../retry.ts";
import { Usage } from "../usage.ts";
import {
  CallPart,
  Id,
  RecalledJob,
  RequestDigest,
  Setup,
  TextPart,
  TextRef,
  ThinkingPart,
  WorkResult,
} from "./facts.ts";
import { Next, StopReason } from "./state.ts";

/** The files of model/ that decide, and "session" for what is only routed. */
export const Rule = z.enum([
  "session",
  "turn",
  "next-move",
  "reply",
  "retry",
  "usage",
  "batch",
  "tool-call",
  "wait",
  "job",
  "stop",
  "mail",
  "rewind",
  "admission",
  "path",
  "network",
  "answer",
]);
export type Rule = z.infer<typeof Rule>;

function event<Type extends string, Shape extends z.ZodRawShape>(type: Type, data: Shape) {
  return z.strictObject({ type: z.literal(type), rule: Rule, data: z.strictObject(data), next: Next });
}

const CallStatus = z.enum(["finished", "failed", "cancelled", "interrupted", "detached", "busy", "refused"]);
export type CallStatus = z.infer<typeof CallStatus>;

/** Why a call settled without doing what it was asked. */
const CallCause = z.enum([
  "malformed_arguments",
  "unknown_tool",
  "too_many_jobs",
  "not_started",
  "no_such_job",
  "job_not_named",
  "rewound",
  ...AdmissionRefusal.options,
  ...PathRefusal.options,
  ...NetworkRefusal.options,
]);

const JobSummary = z.strictObject({
  job_id: Id,
  owner: JobOwner,
  tool_name: z.string(),
  arguments: TextRef,
  stopping: z.boolean(),
});
export type JobSummary = z.infer<typeof JobSummary>;

const EndReason = z.enum([
  ...FailureKind.options,
  ...Stumble.options,
  ...StopReason.options,
  "refusal",
  "max_rounds",
  "output_schema",
]);
export type EndReason = z.infer<typeof EndReason>;

const inTurn = { turn_id: Id };
const turnEnd = {
  ...inTurn,
  iterations: Count,
  answer: z.array(TextRef),
  usage: Usage,
  abandoned_jobs: z.array(JobSummary),
};
const earlyEnd = {
  ...turnEnd,
  reason: EndReason,
  /** The value of the setting that ended it. */
  bound: Count.optional(),
  detail: TextRef.optional(),
  retry_after_ms: Millis.optional(),
};

export const Event = z.discriminatedUnion("type", [
  event("session.created", { name: z.string().nullable(), ...Setup.shape }),
  event("session.configured", Setup.shape),
  event("session.rewound", { to: Count, orphans: z.array(Id) }),
  event("session.forked", { name: z.string().nullable(), from: Id, to: Count }),
  event("session.left", { fork: Id, orphans: z.array(Id) }),
  event("rewind.completed", { stopped_jobs: z.array(Id), stopping_jobs: z.array(Id) }),

  event("input.message", {
    message: z.strictObject({ id: Id, role: z.literal("user"), content: z.array(TextPart) }),
  }),
  event("input.reminder", { reason: z.enum([...Stumble.options, "refusal"]) }),
  event("input.correction", { problems: TextRef }),
  event("input.refused", { id: Id, cause: z.enum(["too_much_mail", "too_many_jobs"]) }),

  event("turn.started", { ...inTurn, input_message_id: Id }),
  event("turn.resumed", inTurn),
  event("turn.interrupted", inTurn),
  event("turn.waiting", { ...inTurn, jobs: z.array(Id), wait_ms: Millis }),
  event("turn.stopping", { ...inTurn, reason: StopReason, calls: z.array(Id) }),
  event("turn.killing", { ...inTurn, calls: z.array(Id) }),
  event("turn.completed", turnEnd),
  event("turn.failed", earlyEnd),
  event("turn.limited", earlyEnd),
  event("turn.cancelled", earlyEnd),

  event("output.message.started", {
    ...inTurn,
    attempt: PositiveCount,
    /** The events whose mail this request delivers. */
    delivered: z.array(Count),
    running_jobs: z.array(JobSummary),
  }),
  event("output.message.completed", {
    ...inTurn,
    message: z.strictObject({
      id: Id,
      role: z.literal("agent"),
      content: z.array(z.discriminatedUnion("type", [TextPart, ThinkingPart, CallPart])),
    }),
    model: z.string(),
    finish: Finish,
    usage: Usage,
    request: RequestDigest,
    duration_ms: Millis,
  }),
  event("output.message.discarded", {
    ...inTurn,
    cause: z.enum([...FailureKind.options, "interrupted"]),
    status: z.int().optional(),
    error: TextRef.optional(),
    usage: Usage.optional(),
    request: RequestDigest.optional(),
  }),
  event("provider.retrying", { ...inTurn, cause: FailureKind, attempt: PositiveCount, wait_ms: Millis }),
  event("provider.warning", {
    ...inTurn,
    kind: z.literal("prompt_shortfall"),
    estimated_tokens: Count,
    reported_tokens: Count,
  }),

  event("tool.started", { tool_call: CallPart.omit({ type: true }), rerun: z.boolean() }),
  event("tool.completed", {
    tool_call_id: Id,
    tool_name: z.string(),
    success: z.boolean(),
    status: CallStatus,
    duration_ms: Millis,
    cause: CallCause.optional(),
    denied_by: TextRef.optional(),
    job_id: Id.optional(),
    /** For the jobs tool: the tool whose work the job is, and how it ended. */
    job_tool: z.string().optional(),
    job_status: JobStatus.optional(),
    jobs: z.array(JobSummary).optional(),
    ...WorkResult.shape,
  }),

  event("job.started", { ...JobSummary.omit({ stopping: true }).shape, written_bytes: Count }),
  event("job.detached", { job_id: Id, ...WorkResult.shape }),
  event("job.stopping", { job_id: Id, reason: z.enum([...StopReason.options, "model"]) }),
  event("job.killing", { job_id: Id }),
  event("job.recalled", RecalledJob.shape),
  event("job.ended", {
    ...JobSummary.omit({ stopping: true }).shape,
    status: JobStatus,
    success: z.boolean(),
    duration_ms: Millis,
    written_bytes: Count,
    /** Whether the model is told of it with its next request. */
    mailed: z.boolean(),
    ...WorkResult.shape,
  }),
]);
export type Event = z.infer<typeof Event>;
export type EventOf<Type extends Event["type"]> = Extract<Event, { type: Type }>;
export type DataOf<Type extends Event["type"]> = EventOf<Type>["data"];
