// The reasons for which a turn ends without an answer.
import * as z from "zod";
import { Count, Millis } from "../../common/count.ts";
import { BudgetRefusal, Currency } from "../../limits/budget.ts";
import { CompactionFailure } from "../../limits/compaction.ts";
import { SpendRefusal } from "../../limits/spend-limit.ts";
import { ReplyDefect } from "../../turn/reply.ts";
import { FailureKind } from "../../turn/retry.ts";
import { Id, TextRef } from "./facts.ts";

export const StopReason = z.enum(["cancel", "close", "timeout", "rewind"]);
export type StopReason = z.infer<typeof StopReason>;

export const EndReason = z.enum([
  ...FailureKind.options,
  ...ReplyDefect.options,
  ...StopReason.options,
  ...BudgetRefusal.options,
  ...SpendRefusal.options,
  ...CompactionFailure.options,
  "refusal",
  "max_rounds",
  "output_schema",
  "no_progress",
  "verification",
]);
export type EndReason = z.infer<typeof EndReason>;

/** A bound, by the name of its setting, with both of its numbers. */
export const Meter = z.strictObject({
  name: z.enum([
    "maxRounds",
    "timeoutMs",
    "maxRepeats",
    "maxTimeouts",
    "limit",
    "softLimit",
    "maxSpendUsd",
    "unpricedRequests",
    "contextWindow",
    "repairs",
  ]),
  used: z.int(),
  limit: Count,
  unit: z.enum([...Currency.options, "rounds", "ms", "calls", "requests"]),
  budget_id: Id.optional(),
});
export type Meter = z.infer<typeof Meter>;

export const EndDetails = z.strictObject({
  reason: EndReason,
  /** The value of the setting that ended it. */
  bound: Count.optional(),
  meter: Meter.optional(),
  detail: TextRef.optional(),
  retry_after_ms: Millis.optional(),
});
export type EndDetails = z.infer<typeof EndDetails>;
