// Measuring the context, summarising it and compacting it.
import * as z from "zod";
import { Count, MAX_COUNT, Millis } from "../../common/count.ts";
import { Usage } from "../../common/usage.ts";
import { Outline, Pass, Percent, Tiers, WindowTokens } from "../../limits/compaction.ts";
import { Summarizing } from "../../limits/summary.ts";
import { AttemptFailure } from "../../turn/retry.ts";
import { JobSummary, ModelId, ofTurn, RequestDigest, TextRef } from "./facts.ts";
import { ofOverflow, requestCost } from "./requests.ts";
import { slot, type Topic } from "./topic.ts";

export const MaskFormat = z.enum(["one_line", "head_tail"]);
export type MaskFormat = z.infer<typeof MaskFormat>;

export const Windows = z.record(ModelId, WindowTokens);

const Compaction = z.strictObject({
  percent: Percent,
  /** False to compact only after a provider has refused a request as too long. */
  proactive: z.boolean(),
  tiers: Tiers,
  mask: MaskFormat,
  summarizes: z.boolean(),
  /** Null for the session's current model. */
  summarizer: z.string().nullable(),
  /** By model. */
  windows: Windows,
});
export type Compaction = z.infer<typeof Compaction>;

/** The tokens in 1,000 bytes of the context, as the provider has been counting them. */
const Density = z.int().min(1).max(1000);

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

export const UNMEASURED = MAX_COUNT;

export const COMPACTION_TOPIC = {
  rules: {
    compaction: [
      "limits",
      "Keeps each request within the model's window, by masking old outputs and dropping old rounds.",
    ],
    summary: [
      "limits",
      "Has a model summarise the rounds that are dropped, part by part, in a bounded number of requests.",
    ],
  },
  config: { compaction: Compaction.optional() },
  state: {
    /** The last request's size plus a high estimate of what has been added since, or UNMEASURED. */
    contextTokens: slot(Count, UNMEASURED),
    compacting: slot(Compacting.nullable(), null),
  },
  inputs: {
    outline: { outline: Outline, density: Density },
    /** The summariser's reply to one chunk, which ended at `readTo` of the transcript's `length`. */
    summary: {
      ...requestCost,
      ...ofOverflow,
      /** Absent before rules 4. */
      request: RequestDigest.optional(),
      outcome: z.discriminatedUnion("kind", [
        z.strictObject({ kind: z.literal("written"), text: TextRef, readTo: Count, length: Count }),
        z.strictObject({ kind: z.literal("blank") }),
        z.strictObject({ kind: z.literal("failed"), failure: AttemptFailure, error: TextRef }),
      ]),
    },
  },
  events: {
    "context.overflowed": { ...ofTurn, model: z.string(), tokens: Count, window: Count },
    "context.measuring": {
      ...ofTurn,
      delivered: z.array(Count),
      running_jobs: z.array(JobSummary),
      mask: MaskFormat,
      trigger: Count,
    },
    "context.measured": { ...ofTurn, tokens: Count, trigger: Count, window: Count },
    "context.summarizing": {
      ...ofTurn,
      model: z.string(),
      window: Count,
      /** The chunk starts at `offset` in the transcript of the oldest `rounds`. */
      rounds: Count,
      offset: Count,
      summary: TextRef.optional(),
      max_tokens: Count,
      wait_ms: Millis,
    },
    "context.summarized": {
      ...ofTurn,
      model: z.string(),
      success: z.boolean(),
      error: TextRef.optional(),
      usage: Usage,
      summary_request: RequestDigest.optional(),
    },
    "context.compacted": {
      ...ofTurn,
      strategy_used: z.enum(["observation_masking", "summarization", "trim"]),
      messages_before: Count,
      messages_after: Count,
      tokens_before: Count,
      tokens_after: Count,
      duration_ms: Millis,
      /** The plan from which later requests are built. Rounds are counted from the oldest. */
      dropped_rounds: Count,
      masked_rounds: Count,
      newest_tokens: Count,
      digest_tokens: Count.nullable(),
      summary: TextRef.optional(),
      mask: MaskFormat,
      density: Density,
      trigger: Count,
    },
  },
} satisfies Topic;
