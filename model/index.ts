// "lawful/model": each rule, with the schemas of its state and its input.

export * from "./audit/audit.ts";
export * from "./calls/batch.ts";
export * from "./calls/job.ts";
export * from "./calls/jobs-note.ts";
export * from "./calls/mail.ts";
export * from "./calls/stop.ts";
export * from "./calls/tool-call.ts";
export * from "./calls/wait.ts";
export * from "./common/count.ts";
export * from "./common/usage.ts";
export * from "./hosting/access.ts";
export * from "./hosting/hosting.ts";
export * from "./hosting/ownership.ts";
export * from "./hosting/pruning.ts";
export * from "./hosting/request-limits.ts";
export * from "./limits/budget.ts";
export * from "./limits/commit.ts";
export {
  CompactionFailure,
  EMPTY_TIER,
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
} from "./limits/compaction.ts";
export * from "./limits/spend-limit.ts";
export * from "./limits/summary.ts";
export * from "./output/image.ts";
export * from "./output/stream.ts";
export * from "./output/truncation.ts";
export * from "./output/window.ts";
export * from "./permissions/admission.ts";
export * from "./permissions/exposure.ts";
export * from "./permissions/memory.ts";
export * from "./permissions/model-choice.ts";
export * from "./permissions/mount.ts";
export * from "./permissions/network.ts";
export * from "./permissions/path.ts";
export * from "./permissions/path-map.ts";
export * from "./permissions/protection.ts";
export * from "./permissions/sandbox.ts";
export * from "./permissions/secret.ts";
export * from "./permissions/setting-trust.ts";
export * from "./python/cell.ts";
export * from "./python/frames.ts";
export * from "./python/kernel-lock.ts";
export * from "./python/kernel-setup.ts";
export * from "./subagents/child.ts";
export * from "./subagents/inheritance.ts";
export * from "./subagents/merge.ts";
export * from "./turn/answer.ts";
export * from "./turn/failure.ts";
export * from "./turn/fallback.ts";
export * from "./turn/next-move.ts";
export * from "./turn/omission.ts";
export * from "./turn/progress.ts";
export * from "./turn/rate-limiter.ts";
export * from "./turn/reply.ts";
export * from "./turn/retry.ts";
export * from "./turn/rewind.ts";
export * from "./turn/stream-guard.ts";
export * from "./turn/turn.ts";
export * from "./turn/wire.ts";
export * from "./workspace/changes.ts";
export * from "./workspace/edit.ts";
export * from "./workspace/verify.ts";
