// Steps the memory of the policies' conditions with a session's events.
import { memoryAfter, type PastEvent, type PolicyContext, type PolicyMemory } from "../policies/memory.ts";
import type { UserCode } from "../policies/remembered.ts";
import { Truth } from "../policies/truth.ts";
import { callOf, workOf } from "./lookup.ts";
import type { Config } from "./schema/config.ts";
import type { Event } from "./schema/events.ts";
import type { Input } from "./schema/inputs.ts";
import type { PolicyPast, UserAnswers } from "./schema/policies.ts";
import type { Next, SessionState } from "./schema/state.ts";

export const NO_PAST: PolicyPast = { version: 0, memory: {} };

/** What the input says anew of the tree's past and of the calls that have yet to start. */
export function newsIn(state: SessionState, { policyPast, heldFacts }: Input): Next | undefined {
  if (policyPast === undefined && heldFacts === undefined) return undefined;
  const calls = Object.entries(heldFacts ?? {}).flatMap(([id, facts]) => {
    const call = state.calls[id];
    const isHeld = call?.startedAt === null && call.intent.kind !== "malformed";
    return isHeld ? [[id, { ...call, intent: { ...call.intent, facts } }]] : [];
  });
  return { ...(policyPast && { policyPast }), ...(heldFacts && { calls: Object.fromEntries(calls) }) };
}

/** Gives back the recorded answers. One that is missing or of the wrong kind makes its condition unknown. */
export function recordedCode(answers: Readonly<UserAnswers> = []): UserCode {
  let asked = 0;
  return {
    step(_, memories) {
      const answer = answers[asked++];
      if (answer === "same") return memories ?? null;
      return Array.isArray(answer) ? answer : null;
    },
    holds: () => Truth.safeParse(answers[asked++]).data ?? "unknown",
  };
}

/** Adds each answer of `code` to `answers`, so that the decision can be derived again without it. */
export function recordingCode(code: UserCode, answers: UserAnswers): UserCode {
  return {
    step(condition, memories, event) {
      const after = code.step(condition, memories, event);
      answers.push(JSON.stringify(after) === JSON.stringify(memories) ? "same" : after);
      return after;
    },
    holds(condition, memories, call) {
      const truth = code.holds(condition, memories, call);
      answers.push(truth);
      return truth;
    },
  };
}

/** Undefined for a session without policies. */
export function policyContextOf({ config }: SessionState, code: UserCode): PolicyContext | undefined {
  return config?.policies && { rules: config.policies, code, directory: config.policies.directory ?? "" };
}

/** What to assign so that the conditions remember these events. */
export function pastAfter(
  state: SessionState,
  code: UserCode,
  ...events: PastEvent[]
): Pick<Next, "policyPast"> {
  const context = policyContextOf(state, code);
  if (context === undefined) return {};
  const { version, memory } = state.policyPast ?? NO_PAST;
  const after = events.reduce((sofar, event) => memoryAfter(context, sofar, event), memory);
  return after === memory ? {} : { policyPast: { version: version + 1, memory: after } };
}

/** What the earlier conditions remember stays as it is. `passed` needs a run under the new policy. */
export function pastWithAdded(state: SessionState, added: PolicyMemory): Pick<Next, "policyPast"> {
  const { version, memory } = state.policyPast ?? NO_PAST;
  const tallies = { ...added.tallies, ...memory.tallies };
  const remembered = { ...added.remembered, ...memory.remembered };
  return { policyPast: { version: version + 1, memory: { ...memory, tallies, remembered } } };
}

/** A job that waits to run again was not read for the matches of policies that are added now. */
export function unreadJobs(state: SessionState, { policies }: Config): Pick<Next, "watchedCalls"> {
  const added = Object.keys(policies?.atoms ?? {}).filter((atom) => !state.config?.policies?.atoms[atom]);
  const waiting = Object.keys(state.jobs).filter((id) => state.jobs[id]?.interrupted);
  if (added.length === 0 || waiting.length === 0) return {};
  const unknown = Object.fromEntries(added.map((atom) => [atom, "arguments" as const]));
  const watched = waiting.map(callOf).map((id) => {
    const { facts = {}, answered = {} } = state.watchedCalls?.[id] ?? {};
    return [id, { facts: { ...facts, unknown: { ...facts.unknown, ...unknown } }, answered }];
  });
  return { watchedCalls: { ...state.watchedCalls, ...Object.fromEntries(watched) } };
}

/** A call that continues as a job ends with that job. */
function endIn(state: SessionState, { type, data }: Event): { id: string; success: boolean } | undefined {
  if (type === "job.ended")
    return { id: callOf(data.job_id), success: data.success && data.status === "finished" };
  if (type !== "tool.completed" || data.job_id === workOf(data.tool_call_id)) return undefined;
  if (workOf(data.tool_call_id) in state.jobs) return undefined;
  return { id: data.tool_call_id, success: data.success === true && data.status === "finished" };
}

/** A change is suspected wherever the checkpoints leave a gap. */
function changeIn(state: SessionState, input: Input, { type, data }: Event): PastEvent | undefined {
  const suspected = { type: "changed", by: null, isSuspected: true } as const;
  switch (type) {
    case "files.changed": {
      // A process in the background may have made it, whichever call was running.
      const work = data.late || data.background ? undefined : (data.tool_call_id ?? data.job_id);
      return { type: "changed", by: work === undefined ? null : callOf(work), tree: data.to };
    }
    case "checkpoint.taken": {
      const taken = "checkpoint" in input ? input.checkpoint : undefined;
      const isCompared = taken !== undefined && "from" in taken && taken.from !== null;
      const isFirstOfTree = state.checkpoint === undefined && state.config?.origin === undefined;
      return isCompared || isFirstOfTree ? undefined : { ...suspected, tree: data.digest };
    }
    case "checkpoint.failed":
    case "checkpoint.missed":
    case "session.forked":
      return suspected;
    default:
      return undefined;
  }
}

/** Adds to an event what it does to the past. The start of a call is recorded where it is judged. */
export function trackPast(state: SessionState, input: Input, code: UserCode, event: Event): void {
  const change = changeIn(state, input, event);
  if (change !== undefined) Object.assign(event.next, pastAfter(state, code, change));
  if (event.type === "session.forked") event.next.watchedCalls = {};
  const ended = endIn(state, event);
  const watched = ended && state.watchedCalls?.[ended.id];
  if (ended === undefined || watched === undefined) return;
  const { [ended.id]: _, ...watchedCalls } = state.watchedCalls ?? {};
  Object.assign(
    event.next,
    { watchedCalls },
    pastAfter(state, code, { type: "ended", ...ended, facts: watched.facts }),
  );
}
