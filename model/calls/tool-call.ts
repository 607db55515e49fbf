// One attempt at a tool call: it opens, takes reports, and settles once. Only the open and the settle
// are journaled, however much it reports.
import * as z from "zod";
import { Count, plus } from "../common/count.ts";
import { addUsage, NO_USAGE, Usage } from "../common/usage.ts";

export const CallProgress = z.strictObject({ bytes: Count, warnings: Count, usage: Usage });
export type CallProgress = z.infer<typeof CallProgress>;

export const NO_PROGRESS: CallProgress = { bytes: 0, warnings: 0, usage: NO_USAGE };

export const ToolCall = z.strictObject({ settled: z.boolean(), progress: CallProgress });
export type ToolCall = z.infer<typeof ToolCall>;

export const CallEvent = z.discriminatedUnion("kind", [
  z.strictObject({ kind: z.literal("report"), progress: CallProgress }),
  z.strictObject({ kind: z.literal("end"), threw: z.boolean(), aborted: z.boolean() }),
]);
export type CallEvent = z.infer<typeof CallEvent>;

export interface CallOpen {
  state: ToolCall;
  /** A rerun starts from no progress, since a crash lost what was live. */
  journal: "start" | "rerun";
}

export function callOpen(earlierAttempts: number): CallOpen {
  return {
    state: { settled: false, progress: NO_PROGRESS },
    journal: earlierAttempts === 0 ? "start" : "rerun",
  };
}

export interface Settle {
  status: "finished" | "failed" | "cancelled";
  progress: CallProgress;
}

export interface CallStep {
  state: ToolCall;
  reply: "keep" | "refuse" | "settle" | "ignore";
  settle: Settle | null;
}

function addProgress(total: CallProgress, more: CallProgress): CallProgress {
  return {
    bytes: plus(total.bytes, more.bytes),
    warnings: plus(total.warnings, more.warnings),
    usage: addUsage(total.usage, more.usage),
  };
}

export function settleStatus(threw: boolean, aborted: boolean): Settle["status"] {
  if (!threw) return "finished";
  return aborted ? "cancelled" : "failed";
}

export function callStep(call: ToolCall, event: CallEvent): CallStep {
  if (call.settled)
    return { state: call, reply: event.kind === "report" ? "refuse" : "ignore", settle: null };

  if (event.kind === "report") {
    const state: ToolCall = { ...call, progress: addProgress(call.progress, event.progress) };
    return { state, reply: "keep", settle: null };
  }
  const settle: Settle = { status: settleStatus(event.threw, event.aborted), progress: call.progress };
  return { state: { ...call, settled: true }, reply: "settle", settle };
}

export const ReplaySafety = z.enum(["safe", "unsafe"]);
export type ReplaySafety = z.infer<typeof ReplaySafety>;

/** What becomes of a call that was running when the engine crashed. */
export function afterCrash(replay: ReplaySafety, turnWasStopping: boolean): "rerun" | "interrupted" {
  return replay === "safe" && !turnWasStopping ? "rerun" : "interrupted";
}
