// Records each checkpoint, and routes its changes through the checkpoint rule.
import { authorOf } from "../../workspace/checkpoint.ts";
import type { Decision } from "../decision.ts";
import { callOf, configOf, hasRunningWork, traitsOf, workOf } from "../lookup.ts";
import type { CheckpointFacts, Taken } from "../schema/checkpoints.ts";
import type { DataOf } from "../schema/events.ts";
import type { ToolTraits } from "../schema/facts.ts";
import type { OpenCall, SessionState } from "../schema/state.ts";
import { nestedTraits } from "./nested-calls.ts";
import { callMayWrite } from "./refusals.ts";
import { judgeWrites } from "./written.ts";

/** Each failed checkpoint stops further writes, so the list is no longer than what was open at once. */
const MAX_MISSED = 1000;

/** A call with bad arguments writes nothing. Nor does one that only directs subagents: their jobs do. */
function writesItself(traits: ToolTraits | undefined, call: Pick<OpenCall, "name" | "intent">): boolean {
  const runsItself = call.intent.kind === "run" && call.intent.children === undefined;
  return traits !== undefined && callMayWrite(traits, call) && runsItself;
}

/** The calls and jobs that are running and may write. */
export function runningWriters(state: SessionState): string[] {
  const config = configOf(state);
  const calls = Object.entries(state.calls).filter(
    ([, call]) => hasRunningWork(call) && writesItself(traitsOf(config, call.name), call),
  );
  const nested = Object.entries(state.nestedCalls ?? {}).filter(([, call]) =>
    writesItself(nestedTraits(call.name), call),
  );
  const jobs = Object.entries(state.jobs).filter(
    ([, job]) =>
      !job.interrupted && !job.child?.asleep && (job.child || !traitsOf(config, job.name)?.readOnly),
  );
  return [...calls, ...nested, ...jobs].map(([id]) => id);
}

/** A cell does not count beside a call that it made: what that call does is the cell's doing too. */
function writersSince(state: SessionState, missed: readonly string[], { idle = [] }: Taken): string[] {
  const idleWork = idle.map(workOf);
  const running = runningWriters(state).filter((id) => !idleWork.includes(workOf(id)));
  const all = [...new Set([...missed, ...running])];
  const cells = running.flatMap((id) => state.nestedCalls?.[id]?.parent ?? []);
  return all.filter((id) => !cells.includes(callOf(id)));
}

type Attribution = Pick<
  DataOf<"files.changed">,
  "by" | "tool_call_id" | "job_id" | "candidates" | "late" | "background"
>;

function attributionOf(state: SessionState, missed: readonly string[], taken: Taken): Attribution {
  const { others = [], background, byUndo, beforeTests } = taken;
  if (byUndo) return { by: "undo" };
  const writers = writersSince(state, missed, taken);
  const calls = writers.filter((id) => id === callOf(id));
  const jobs = writers.filter((id) => id !== callOf(id));
  const by = authorOf({
    calls: calls.length,
    jobs: jobs.length,
    tests: state.errand?.kind === "verify" && !beforeTests,
    others: others.length,
  });
  return {
    by,
    ...(by === "call" && { tool_call_id: calls[0] as string }),
    ...(by === "job" && { job_id: jobs[0] as string }),
    ...(by === "overlap" && { candidates: [...writers, ...others] }),
    ...(background && { background }),
    ...(missed.length > 0 && { late: true }),
  };
}

/** The latest tree stays what it was, and is never said to hold what this work did. */
function alsoMissed({ checkpoint }: SessionState, work: readonly string[]) {
  const missed = [...new Set([...(checkpoint?.missed ?? []), ...work])].slice(0, MAX_MISSED);
  return { checkpoint: { digest: checkpoint?.digest ?? null, missed } };
}

/** Comes first in its input, while the work that has `ended` still counts as running. */
export function recordCheckpoint(
  decision: Decision,
  facts: CheckpointFacts | undefined,
  ended?: string,
): void {
  const { state } = decision;
  if (facts === undefined) return;
  if ("error" in facts) {
    const uncovered = runningWriters(state).filter((id) => workOf(id) === ended);
    const next = alsoMissed(state, uncovered);
    decision.emit({ type: "checkpoint.failed", rule: "checkpoint", data: facts, next });
    return;
  }
  const { digest, files, unkept, from, changes, unlisted, folders } = facts;
  const { digest: latest, missed } = state.checkpoint ?? { digest: null, missed: [] };
  if (from !== null && from !== latest)
    throw new Error("a checkpoint was compared with a tree that is not the session's latest");
  const next = { checkpoint: { digest, missed: [] } };
  decision.emit({
    type: "checkpoint.taken",
    rule: "checkpoint",
    data: { digest, files, ...(unkept && { unkept }) },
    next,
  });
  if (from === null || (changes.length === 0 && !folders)) return;
  const listed = { changes, ...(unlisted && { unlisted }), ...(folders && { folders }) };
  const data = { ...attributionOf(state, missed, facts), from, to: digest, ...listed };
  decision.emit({ type: "files.changed", rule: "checkpoint", data, next: {} });
  judgeWrites(decision, data, facts);
}

/** After a crash: the next checkpoint covers the work that it cut. */
export function missCheckpoints(decision: Decision): void {
  const { state } = decision;
  const work = state.checkpoint?.digest ? runningWriters(state) : [];
  if (work.length === 0) return;
  decision.emit({
    type: "checkpoint.missed",
    rule: "checkpoint",
    data: { work },
    next: alsoMissed(state, work),
  });
}
