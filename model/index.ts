// "lawful/model": each rule, with the schemas of its state and its input.
export * from "./access.ts";
export * from "./admission.ts";
export * from "./answer.ts";
export * from "./audit.ts";
export * from "./batch.ts";
export * from "./budget.ts";
export * from "./cell.ts";
export * from "./changes.ts";
export * from "./child.ts";
export * from "./commit.ts";
export {
  EMPTY_TIER,
  Impasse,
  Load,
  Outline,
  Pass,
  planPass,
  Round,
  sharesOf,
  Tier,
  Tiers,
  tierStep,
  tokensIn,
  triggerOf,
  windowAfterOverflow,
} from "./compaction.ts";
export * from "./count.ts";
export * from "./edit.ts";
export * from "./exposure.ts";
export * from "./failure.ts";
export * from "./fallback.ts";
export * from "./frames.ts";
export * from "./hosting.ts";
export * from "./image.ts";
export * from "./inheritance.ts";
export * from "./job.ts";
export * from "./jobs-note.ts";
export * from "./kernel-lock.ts";
export * from "./kernel-setup.ts";
export * from "./mail.ts";
export * from "./memory.ts";
export * from "./merge.ts";
export * from "./model-choice.ts";
export * from "./mount.ts";
export * from "./network.ts";
export * from "./next-move.ts";
export * from "./omission.ts";
export * from "./ownership.ts";
export * from "./path.ts";
export * from "./path-map.ts";
export * from "./progress.ts";
export * from "./protection.ts";
export * from "./pruning.ts";
export * from "./rate-limiter.ts";
export * from "./reply.ts";
export * from "./request-limits.ts";
export * from "./retry.ts";
export * from "./rewind.ts";
export * from "./sandbox.ts";
export * from "./secret.ts";
export * from "./setting-trust.ts";
export * from "./spend-limit.ts";
export * from "./stop.ts";
export * from "./stream.ts";
export * from "./stream-guard.ts";
export * from "./summary.ts";
export * from "./tool-call.ts";
export * from "./truncation.ts";
export * from "./turn.ts";
export * from "./usage.ts";
export * from "./verify.ts";
export * from "./wait.ts";
export * from "./window.ts";
export * from "./wire.ts";
