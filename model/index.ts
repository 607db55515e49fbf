// "lawful/model": the rules that users write laws about, with the schemas of their inputs. This is public API:
// docs/reference/model.md lists each name, and a test compares the two. A new rule need not be added.
export { BatchPosition, batchVerdict } from "./calls/batch.ts";
export { Cap, isRunning, Job, JobEnd, JobEvent, jobStep, NEW_JOB } from "./calls/job.ts";
export { Wait, waitPoll } from "./calls/wait.ts";
export { Count, MAX_COUNT, Millis, PositiveCount, plus } from "./common/count.ts";
export { Budget, balanceOf, debit, mayRequest } from "./limits/budget.ts";
export { Outline, planPass, Tiers } from "./limits/compaction.ts";
export { PlannedRequest, Spend, SpendLimit, spendVerdict } from "./limits/spend-limit.ts";
export { OutputFacts, OutputLimits, outputWindow } from "./output/window.ts";
export { AdmissionFacts, admit, PolicyMatch } from "./permissions/admission.ts";
export { Hop, networkVerdict } from "./permissions/network.ts";
export {
  FileAccess,
  isInside,
  locate,
  PathLocation,
  PathRoots,
  pathVerdict,
  Segments,
} from "./permissions/path.ts";
export { SpawnFacts, SubagentLimits, spawnVerdict } from "./subagents/child.ts";
export { mergePlan, PathFacts } from "./subagents/merge.ts";
export { nextMove, TurnFacts } from "./turn/next-move.ts";
export { judgeReply, ReplyFacts } from "./turn/reply.ts";
export { AttemptFailure, firstAttempt, Retry, retryStep } from "./turn/retry.ts";
export { Guards } from "./turn/stream-guard.ts";
export { Phase, TurnEvent, turnStep } from "./turn/turn.ts";
export { afterVerification, judgeSuite, SuiteFacts } from "./workspace/verify.ts";
