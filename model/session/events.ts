// An event is a decision. It names the rule that made it, says what happened in `data`, and carries the
// state that follows in `next`.
import * as z from "zod";
import { AdmissionRefusal } from "../admission.ts";
import { Currency } from "../budget.ts";
import { Change } from "../changes.ts";
import { ChildStatus, SpawnRefusal } from "../child.ts";
import { Count, Millis, PositiveCount } from "../count.ts";
import { JobStatus } from "../job.ts";
import { JobOwner } from "../mail.ts";
import { MergeStep } from "../merge.ts";
import { MountRefusal } from "../mount.ts";
import { NetworkRefusal } from "../network.ts";
import { PathRefusal } from "../path.ts";
import { Finish, Stumble } from "../reply.ts";
import { FailureKind } from "../retry.ts";
import { Usage } from "../usage.ts";
import { Birth, ofAssignment, ofHandBack } from "./child-facts.ts";
import {
  CallPart,
  Id,
  MaskFormat,
  MemoryWritten,
  RecalledJob,
  RequestDigest,
  Setup,
  Sha256,
  TextPart,
  TextRef,
  ThinkingPart,
  WorkResult,
} from "./facts.ts";
import { Density, Stage, SubjectType, SuiteReport, TreeReading } from "./long-run-facts.ts";
import { Meter, Rule, StopReason, Why } from "./reasons.ts";
import { Next } from "./state.ts";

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
  "kernel_busy",
  ...AdmissionRefusal.options,
  ...PathRefusal.options,
  ...MountRefusal.options,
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

const inTurn = { turn_id: Id };
const turnEnd = {
  ...inTurn,
  iterations: Count,
  answer: z.array(TextRef),
  usage: Usage,
  abandoned_jobs: z.array(JobSummary),
};
const earlyEnd = { ...turnEnd, ...Why.shape };

const ofBudget = {
  budget_id: Id,
  subject_type: SubjectType,
  currency: Currency,
  balance: z.int(),
  limit: Count,
  soft_limit: Count.nullable(),
};

export const Event = z.discriminatedUnion("type", [
  event("session.created", { name: z.string().nullable(), ...Setup.shape, parent_id: Id.optional() }),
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
  event("input.advice", { kind: z.enum(["going_in_circles", "wrap_up"]), meter: Meter }),
  event("input.findings", { repair: PositiveCount, ...SuiteReport.shape }),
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
    /** Present while it is one of the fallback models. */
    model: z.string().optional(),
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
  event("provider.fallback", { ...inTurn, from: z.string(), to: z.string(), cause: FailureKind }),

  event("context.overflowed", { ...inTurn, model: z.string(), tokens: Count, window: Count }),
  event("context.measuring", {
    ...inTurn,
    delivered: z.array(Count),
    running_jobs: z.array(JobSummary),
    mask: MaskFormat,
    trigger: Count,
  }),
  event("context.measured", { ...inTurn, tokens: Count, trigger: Count, window: Count }),
  event("context.summarizing", {
    ...inTurn,
    model: z.string(),
    window: Count,
    /** The chunk starts so far into the transcript of so many of the oldest rounds. */
    rounds: Count,
    offset: Count,
    summary: TextRef.optional(),
    max_tokens: Count,
    wait_ms: Millis,
  }),
  event("context.summarized", {
    ...inTurn,
    model: z.string(),
    success: z.boolean(),
    error: TextRef.optional(),
    usage: Usage,
  }),
  event("context.compacted", {
    ...inTurn,
    strategy_used: z.enum(["observation_masking", "summarization", "trim"]),
    messages_before: Count,
    messages_after: Count,
    tokens_before: Count,
    tokens_after: Count,
    duration_ms: Millis,
    /** The plan, from which the requests that follow are built. Rounds are counted from the oldest. */
    dropped_rounds: Count,
    masked_rounds: Count,
    newest_tokens: Count,
    digest_tokens: Count.nullable(),
    summary: TextRef.optional(),
    mask: MaskFormat,
    density: Density,
    trigger: Count,
  }),

  event("budget.debited", { entries: z.array(z.strictObject({ ...ofBudget, amount: PositiveCount })) }),
  event("budget.warning", ofBudget),
  event("budget.paused", ofBudget),
  event("budget.exhausted", ofBudget),
  event("budget.resumed", ofBudget),

  event("memory.written", { tool_call_id: Id, ...MemoryWritten.shape }),

  event("tree.reading", { ...inTurn, against: Sha256.nullable() }),
  /** `paths` is a JSON list, and `changes` says what became of each. */
  event("tree.read", {
    ...inTurn,
    stage: Stage,
    ...TreeReading.shape,
    paths: TextRef,
    changes: z.array(Change.nullable()),
  }),
  event("verify.started", {
    ...inTurn,
    stage: Stage,
    limit_ms: Millis,
    roster: TextRef.optional(),
  }),
  event("verify.completed", { ...inTurn, stage: Stage, duration_ms: Millis, ...SuiteReport.shape }),
  /** The engine died or the turn was stopped, so nothing came of it. */
  event("errand.abandoned", { ...inTurn, kind: z.enum(["measure", "summary", "tree", "verify"]) }),

  event("tool.started", {
    tool_call: CallPart.omit({ type: true }),
    rerun: z.boolean(),
    queued: z.literal(true).optional(),
  }),
  event("tool.call_requested", { tool_calls: z.array(CallPart.omit({ type: true })) }),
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
    /** The jobs whose reports this result holds, in place of the mail. */
    collected: z.array(Id).optional(),
    ...WorkResult.shape,
  }),

  event("job.started", { ...JobSummary.omit({ stopping: true }).shape, written_bytes: Count }),
  event("job.detached", { job_id: Id, ...WorkResult.shape }),
  event("job.stopping", { job_id: Id, reason: z.enum([...StopReason.options, "model", "stalled"]) }),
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

  event("child.spawned", { ...ofAssignment, prompt: TextRef, ...Birth.shape }),
  event("child.reassigned", { ...ofAssignment, prompt: TextRef }),
  event("child.refused", { child_id: Id, cause: SpawnRefusal }),
  event("child.interrupted", ofAssignment),
  event("child.resumed", ofAssignment),
  event("child.progressed", { ...ofAssignment, quiet_ms: Millis }),
  event("child.stalled", { ...ofAssignment, quiet_ms: Millis }),
  event("child.merged", { ...ofAssignment, ...ofHandBack, steps: z.array(MergeStep) }),
  event("child.reported", {
    ...ofAssignment,
    status: ChildStatus,
    usage: Usage,
    journal_head: Sha256.nullable(),
  }),
]);
export type Event = z.infer<typeof Event>;
export type EventOf<Type extends Event["type"]> = Extract<Event, { type: Type }>;
export type DataOf<Type extends Event["type"]> = EventOf<Type>["data"];
