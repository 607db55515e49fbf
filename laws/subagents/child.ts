import * as z from "zod";
import { Wait } from "../../model/calls/wait.ts";
import { Count, MAX_COUNT, Millis } from "../../model/common/count.ts";
import {
  Activity,
  hasFinished,
  isRealProgress,
  reportWakes,
  SpawnFacts,
  SubagentLimits,
  SubagentState,
  SubagentStop,
  spawnVerdict,
  stallPoll,
  subagentContinues,
  subagentStatus,
} from "../../model/subagents/child.ts";
import { law } from "../law.ts";

const POLLING_TOOLS = ["jobs", "agents"];

export const spawn_never_passes_a_limit = law({
  says: "an admitted subagent is within the depth, the subagents at once and the 64 jobs, and has a turn to wait for it",
  restates: true,
  forAll: { limits: SubagentLimits, facts: SpawnFacts },
  given: ({ limits, facts }) => spawnVerdict(limits, facts) === "admitted",
  holds: ({ limits, facts: { depth, running, jobs, working } }) =>
    depth + 1 <= limits.maxDepth && running + 1 <= limits.maxAtOnce && jobs + 1 <= 64 && working,
});

export const spawn_within_the_limits_is_admitted = law({
  says: "a running turn may have a subagent whenever every limit leaves room for one",
  restates: true,
  forAll: { limits: SubagentLimits, facts: SpawnFacts },
  given: ({ limits, facts: { depth, running, jobs, working } }) =>
    depth < limits.maxDepth && running < limits.maxAtOnce && jobs < 64 && working,
  holds: ({ limits, facts }) => spawnVerdict(limits, facts) === "admitted",
});

export const spawn_refusal_names_a_true_cause = law({
  says: "the reason for refusing a subagent is true, and a parent that is too deep is never told to wait for room",
  restates: true,
  forAll: { limits: SubagentLimits, facts: SpawnFacts },
  holds: ({ limits, facts }) => {
    const verdict = spawnVerdict(limits, facts);
    if (facts.depth >= limits.maxDepth) return verdict === "too_deep";
    if (verdict === "too_many_children") return facts.running >= limits.maxAtOnce;
    if (verdict === "too_many_jobs") return facts.jobs >= 64;
    return verdict === "no_turn" ? !facts.working : verdict === "admitted";
  },
});

export const child_stalls_exactly_after_its_quiet = law({
  says: "a subagent has stalled exactly when stallMs have passed since both its recorded and its latest real progress",
  restates: true,
  forAll: { quiet: Wait, now: Millis, quietMs: Millis },
  // A deadline past the clock's last value is taken to be that value.
  given: ({ now }) => now < MAX_COUNT,
  holds: ({ quiet, now, quietMs }) =>
    stallPoll(quiet, now, quietMs).stalled ===
    (now - quiet.since >= quiet.budgetMs && quietMs >= quiet.budgetMs),
});

export const quiet_runs_from_the_latest_progress = law({
  says: "the next wait for a stall runs from the later of the recorded progress and the one just seen",
  restates: true,
  forAll: { quiet: Wait, now: Millis, quietMs: Millis },
  holds: ({ quiet, now, quietMs }) =>
    stallPoll(quiet, now, quietMs).since === Math.max(quiet.since, now - quietMs),
});

export const activity_is_not_progress = law({
  says: "a subagent cannot put off a stall with tokens, retries, empty output, calls that did not run to their end, or polling its jobs and subagents",
  restates: true,
  forAll: { activity: Activity },
  given: ({ activity }) => {
    if (activity.kind === "output") return activity.isEmpty || POLLING_TOOLS.includes(activity.tool);
    if (activity.kind !== "result") return activity.kind === "other";
    return !["finished", "failed"].includes(activity.status) || POLLING_TOOLS.includes(activity.tool);
  },
  holds: ({ activity }) => !isRealProgress(activity),
});

export const work_is_progress = law({
  says: "a job's end, an answer, and the output or the result of any other tool are progress, even if the call failed",
  restates: true,
  forAll: { tool: z.string(), status: z.enum(["finished", "failed"]), kind: z.enum(["job_end", "answer"]) },
  given: ({ tool }) => !POLLING_TOOLS.includes(tool),
  holds: ({ tool, status, kind }) =>
    isRealProgress({ kind }) &&
    isRealProgress({ kind: "output", tool, isEmpty: false }) &&
    isRealProgress({ kind: "result", tool, status }),
});

export const polling_subagent_stalls_on_time = law({
  says: "a subagent that has only polled its jobs and subagents for stallMs has stalled, however recently it polled and whatever that printed",
  forAll: { quiet: Wait, polledAt: Millis, now: Millis, activity: Activity },
  given: ({ quiet, polledAt, now, activity }) =>
    (activity.kind === "output" || activity.kind === "result") &&
    POLLING_TOOLS.includes(activity.tool) &&
    polledAt <= now &&
    now - quiet.since >= quiet.budgetMs,
  holds: ({ quiet, polledAt, now, activity }) =>
    stallPoll(quiet, now, now - (isRealProgress(activity) ? polledAt : quiet.since)).stalled,
});

export const stopped_child_runs_no_turn = law({
  says: "a subagent that was cancelled or has stalled runs no further turn, whatever waits for it",
  restates: true,
  forAll: { child: SubagentState, stop: SubagentStop, hasJustRun: z.boolean() },
  given: ({ stop }) => stop !== "none",
  holds: ({ child, stop, hasJustRun }) => !subagentContinues(child, stop, hasJustRun),
});

export const interrupted_child_goes_on = law({
  says: "a subagent that nobody has stopped finishes the turn that a crash cut short",
  restates: true,
  forAll: { unread: z.boolean(), hasJustRun: z.boolean() },
  holds: ({ unread, hasJustRun }) => subagentContinues({ turn: "interrupted", unread }, "none", hasJustRun),
});

export const resting_child_runs_only_for_a_message = law({
  says: "an idle subagent runs a turn exactly when a message waits, unless its turn has just failed",
  restates: true,
  forAll: { child: SubagentState, hasJustRun: z.boolean() },
  given: ({ child }) => child.turn !== "interrupted",
  holds: ({ child, hasJustRun }) => {
    const hasJustGoneWrong = hasJustRun && child.turn !== "answered";
    return subagentContinues(child, "none", hasJustRun) === (child.unread && !hasJustGoneWrong);
  },
});

export const answered_child_has_read_everything = law({
  says: "a subagent reports an answer exactly when its turn was answered and no message is unread, even if it was then stopped",
  restates: true,
  forAll: { child: SubagentState, stop: SubagentStop },
  holds: ({ child, stop }) =>
    (subagentStatus(child, stop) === "answered") === (child.turn === "answered" && !child.unread),
});

export const failure_stands_against_a_stop = law({
  says: "a subagent whose last turn failed or met a limit, with nothing unread, has failed, even if it was then stopped",
  restates: true,
  forAll: { child: SubagentState, stop: SubagentStop },
  given: ({ child }) => ["failed", "limit"].includes(child.turn) && !child.unread,
  holds: ({ child, stop }) => subagentStatus(child, stop) === "failed",
});

export const stopped_child_reports_its_stop = law({
  says: "a subagent that is stopped with work left reports why: cancelled, or stalled",
  restates: true,
  forAll: { child: SubagentState, stop: SubagentStop },
  given: ({ child, stop }) =>
    stop !== "none" && (child.unread || ["idle", "interrupted", "cancelled"].includes(child.turn)),
  holds: ({ child, stop }) => subagentStatus(child, stop) === stop,
});

export const unstopped_child_reports_its_own_end = law({
  says: "a subagent that its parent did not stop, and that gave no answer, has failed unless its own turn was cancelled",
  restates: true,
  forAll: { child: SubagentState },
  given: ({ child }) => child.turn !== "answered" || child.unread,
  holds: ({ child }) =>
    subagentStatus(child, "none") === (child.turn === "cancelled" ? "cancelled" : "failed"),
});

export const report_wakes_an_idle_parent = law({
  says: "an undelivered report starts a turn in a parent that has answered, unless the subagent had been cancelled",
  restates: true,
  forAll: { stop: SubagentStop },
  holds: ({ stop }) => reportWakes(stop, true, true) === (stop === "none" || stop === "stalled"),
});

export const only_news_wakes_a_parent = law({
  says: "no turn starts for a report that was already collected, or in a parent whose turn is open or did not end in an answer",
  restates: true,
  forAll: { stop: SubagentStop, mailed: z.boolean(), parentHasAnswered: z.boolean() },
  given: ({ mailed, parentHasAnswered }) => !mailed || !parentHasAnswered,
  holds: ({ stop, mailed, parentHasAnswered }) => !reportWakes(stop, mailed, parentHasAnswered),
});

export const unfinished_work_is_never_merged = law({
  says: "an isolated subagent's changes reach its parent's directory exactly when it has answered, read every message and left no job running; otherwise they are kept aside",
  forAll: { child: SubagentState, stop: SubagentStop, abandonedJobs: Count },
  holds: ({ child, stop, abandonedJobs }) =>
    hasFinished(subagentStatus(child, stop), abandonedJobs) ===
    (child.turn === "answered" && !child.unread && abandonedJobs < 1),
});
