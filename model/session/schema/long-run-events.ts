// The events of compaction, budgets, memory and verification.
import * as z from "zod";
import { Count, Millis, PositiveCount } from "../../common/count.ts";
import { Usage } from "../../common/usage.ts";
import { Currency } from "../../limits/budget.ts";
import { Change } from "../../workspace/changes.ts";
import { event, inTurn, JobSummary } from "./event-parts.ts";
import { Id, MaskFormat, MemoryWritten, Sha256, TextRef } from "./facts.ts";
import { Density, SnapshotSummary, Stage, SubjectType, SuiteReport } from "./long-run-facts.ts";

const ofBudget = {
  budget_id: Id,
  subject_type: SubjectType,
  currency: Currency,
  balance: z.int(),
  limit: Count,
  soft_limit: Count.nullable(),
};

/** The session's background processes and its Python kernel are stopped first, so that they write no more. */
const quietTree = { stops_processes: z.literal(true).optional() };

export const LONG_RUN_EVENTS = [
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

  event("tree.reading", { ...inTurn, against: Sha256.nullable(), ...quietTree }),
  /** `paths` is a JSON list, and `changes` says what became of each. */
  event("tree.read", {
    ...inTurn,
    stage: Stage,
    ...SnapshotSummary.shape,
    paths: TextRef,
    changes: z.array(Change.nullable()),
  }),
  event("verify.started", {
    ...inTurn,
    stage: Stage,
    limit_ms: Millis,
    roster: TextRef.optional(),
    ...quietTree,
  }),
  event("verify.completed", { ...inTurn, stage: Stage, duration_ms: Millis, ...SuiteReport.shape }),
  /** The engine died or the turn was stopped, so nothing came of it. */
  event("errand.abandoned", { ...inTurn, kind: z.enum(["measure", "summary", "tree", "verify"]) }),
] as const;
