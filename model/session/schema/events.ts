// An event is a decision. It names the rule that made it, says what happened in `data`, and carries the
// state that follows in `next`.
import * as z from "zod";
import { JobStatus } from "../../calls/job.ts";
import { Count, Millis, PositiveCount } from "../../common/count.ts";
import { Usage } from "../../common/usage.ts";
import { Spend } from "../../limits/spend-limit.ts";
import { AdmissionRefusal } from "../../permissions/admission.ts";
import { MountRefusal } from "../../permissions/mount.ts";
import { NetworkRefusal } from "../../permissions/network.ts";
import { PathRefusal } from "../../permissions/path.ts";
import { ProtectionRefusal } from "../../permissions/protection.ts";
import { Confinement } from "../../permissions/sandbox.ts";
import { OptionalPart } from "../../turn/omission.ts";
import { Finish, ReplyDefect } from "../../turn/reply.ts";
import { FailureKind } from "../../turn/retry.ts";
import { CHILD_EVENTS } from "./child-events.ts";
import { event, inTurn, JobSummary } from "./event-parts.ts";
import {
  Id,
  RecalledJob,
  RequestDigest,
  Setup,
  StoredCallPart,
  StoredTextPart,
  StoredThinkingPart,
  TextRef,
  WorkResult,
} from "./facts.ts";
import { LONG_RUN_EVENTS } from "./long-run-events.ts";
import { SuiteReport } from "./long-run-facts.ts";
import { PROTECTION_EVENT } from "./protection-facts.ts";
import { EndDetails, Meter, StopReason } from "./reasons.ts";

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
  "kernel_busy",
  ...AdmissionRefusal.options,
  ...PathRefusal.options,
  ...MountRefusal.options,
  ...NetworkRefusal.options,
  ...ProtectionRefusal.options,
]);

const turnEnd = {
  ...inTurn,
  iterations: Count,
  answer: z.array(TextRef),
  usage: Usage,
  spend: Spend.optional(),
  abandoned_jobs: z.array(JobSummary),
};
const earlyEnd = { ...turnEnd, ...EndDetails.shape };

export const Event = z.discriminatedUnion("type", [
  event("session.created", {
    name: z.string().nullable(),
    ...Setup.shape,
    sandbox: Confinement.optional(),
    parent_id: Id.optional(),
  }),
  event("session.configured", { ...Setup.shape, sandbox: Confinement.optional() }),
  event("session.rewound", { to: Count, orphans: z.array(Id) }),
  event("session.forked", { name: z.string().nullable(), from: Id, to: Count }),
  event("session.left", { fork: Id, orphans: z.array(Id) }),
  event("rewind.completed", { stopped_jobs: z.array(Id), stopping_jobs: z.array(Id) }),

  event("input.message", {
    message: z.strictObject({ id: Id, role: z.literal("user"), content: z.array(StoredTextPart) }),
  }),
  event("input.reminder", {
    reason: z.enum([...ReplyDefect.options, "refusal"]),
    detail: TextRef.optional(),
  }),
  event("input.correction", { problems: TextRef }),
  event("input.advice", { kind: z.enum(["going_in_circles", "wrap_up"]), meter: Meter }),
  event("input.findings", { repair: PositiveCount, allow_red: z.boolean().optional(), ...SuiteReport.shape }),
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
    /** A note of them joins the conversation, after the mail. */
    jobs_note: z.literal(true).optional(),
    /** Present while it is one of the fallback models. */
    model: z.string().optional(),
  }),
  event("output.message.completed", {
    ...inTurn,
    message: z.strictObject({
      id: Id,
      role: z.literal("agent"),
      content: z.array(z.discriminatedUnion("type", [StoredTextPart, StoredThinkingPart, StoredCallPart])),
    }),
    model: z.string(),
    finish: Finish,
    /** How many calls the reply held that are not run, and are left out of the message. */
    dropped_calls: PositiveCount.optional(),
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
    kind: z.enum(["prompt_shortfall", "count_stuck"]),
    estimated_tokens: Count,
    reported_tokens: Count,
  }),
  event("provider.unlisted", { ...inTurn, model: z.string(), stand_in: z.string() }),
  event("context.omitted", { ...inTurn, part: OptionalPart }),
  event("provider.fallback", { ...inTurn, from: z.string(), to: z.string(), cause: FailureKind }),

  ...LONG_RUN_EVENTS,

  event("tool.started", {
    tool_call: StoredCallPart.omit({ type: true }),
    rerun: z.boolean(),
    queued: z.literal(true).optional(),
    /** For a nested call: the call whose code in the kernel made it. */
    parent_call_id: Id.optional(),
  }),
  event("tool.call_requested", { tool_calls: z.array(StoredCallPart.omit({ type: true })) }),
  event("tool.completed", {
    tool_call_id: Id,
    tool_name: z.string(),
    parent_call_id: Id.optional(),
    /** Of a nested call that the policy refused, which no other event holds. */
    arguments: TextRef.optional(),
    /** Null for a detached call, whose work has not ended. */
    success: z.boolean().nullable(),
    status: CallStatus,
    duration_ms: Millis,
    cause: CallCause.optional(),
    denied_by: TextRef.optional(),
    /** For an unknown tool: the names that the model may call. */
    offered_tools: z.array(z.string()).optional(),
    /** For malformed arguments: the limit of nesting that they exceed. */
    max_nesting: PositiveCount.optional(),
    job_id: Id.optional(),
    /** For the jobs tool: the tool whose work the job is, and how it ended. */
    job_tool: z.string().optional(),
    job_status: JobStatus.optional(),
    jobs: z.array(JobSummary).optional(),
    /** The jobs whose reports this result holds, in place of the mail. */
    collected: z.array(Id).optional(),
    ...WorkResult.shape,
  }),

  event("job.started", { ...JobSummary.omit({ stopping: true }).shape, written_bytes: Count }),
  event("job.detached", { job_id: Id, ...WorkResult.shape }),
  event("job.stopping", {
    job_id: Id,
    reason: z.enum([...StopReason.options, "model", "stalled", "verification"]),
  }),
  event("job.killing", { job_id: Id }),
  event("job.interrupted", { job_id: Id }),
  event("job.restarted", JobSummary.omit({ stopping: true }).shape),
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

  ...CHILD_EVENTS,
  PROTECTION_EVENT,
]);
export type Event = z.infer<typeof Event>;
export type EventOf<Type extends Event["type"]> = Extract<Event, { type: Type }>;
export type DataOf<Type extends Event["type"]> = EventOf<Type>["data"];

/** Whether it is the start or the end of a call that code in the kernel made, and not the model. */
export function isNested({ data }: { data: object }): boolean {
  return "parent_call_id" in data;
}

export const TURN_ENDS = ["turn.completed", "turn.failed", "turn.limited", "turn.cancelled"] as const;

export function endsTurn(type: string): boolean {
  return TURN_ENDS.some((end) => end === type);
}
