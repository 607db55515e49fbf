// Follows a session's events as a history, for the laws about policies.
import type { CallFacts } from "../../model/policies/facts.ts";
import { leavesOf } from "../../model/policies/formula.ts";
import type { UserCode } from "../../model/policies/remembered.ts";
import type { CompiledPolicy } from "../../model/policies/rules.ts";
import type { Truth } from "../../model/policies/truth.ts";
import type { Event } from "../../model/session/schema/events.ts";
import type { Input } from "../../model/session/schema/inputs.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import type { RecordParts, SessionRecord } from "../session-law.ts";
import {
  applies,
  type Call,
  conditionHolds,
  type History,
  type HistoryStep,
  historyAfter,
  historyIn,
  isWatchedBy,
  NO_HISTORY,
  type Reader,
} from "./policy-history.ts";
import { callIdOf, jobIdOf, without } from "./reading.ts";

interface RunningCall {
  facts: CallFacts;
  /** What the conditions that count it said before it started. If it runs again, it is not held against itself. */
  answers: Record<string, Truth>;
  wasApproved: boolean;
}

export interface Seen {
  history: History;
  running: Readonly<Record<string, RunningCall>>;
}

export function readerOf({ config }: SessionState, code?: UserCode): Reader | undefined {
  return config?.policies && { rules: config.policies, directory: config.policies.directory ?? "", code };
}

/** With the facts that the model's reply, or the kernel's request, came with. */
export function callNamed(id: string, before: SessionState, input: Input): Call {
  const intent = (input.type === "nested_call" && input.id === id ? input : before.calls[id])?.intent;
  return { id, facts: input.heldFacts?.[id] ?? ((intent && "facts" in intent && intent.facts) || {}) };
}

export function isApproved({ type, data }: Event): boolean {
  return type === "tool.started" && data.approval_id !== undefined;
}

/** The call whose work this event ends. One that continues as a job ends with that job. */
export function endIn({ type, data }: Event, before: SessionState): { id: string; success: boolean } | null {
  if (type !== "job.ended" && type !== "tool.completed") return null;
  const success = data.success === true && data.status === "finished";
  if (type === "job.ended") return { id: callIdOf(data.job_id), success };
  const job = jobIdOf(data.tool_call_id);
  return data.job_id === job || job in before.jobs ? null : { id: data.tool_call_id, success };
}

export function changeIn(
  { type, data }: Event,
  before: SessionState,
  input: Input,
): (HistoryStep & { type: "changed" }) | null {
  const suspected = { type: "changed", by: null, isSure: false } as const;
  if (type === "files.changed") {
    const work = data.late || data.background ? undefined : (data.tool_call_id ?? data.job_id);
    return { type: "changed", by: work ? callIdOf(work) : null, isSure: true, tree: data.to };
  }
  if (type === "checkpoint.failed" || type === "checkpoint.missed" || type === "session.forked")
    return suspected;
  if (type !== "checkpoint.taken" || !("checkpoint" in input)) return null;
  // Nothing was compared with it. Only before the root's first has nothing been tested.
  const isAlone =
    input.checkpoint !== undefined && "from" in input.checkpoint && input.checkpoint.from === null;
  return isAlone && (before.checkpoint || before.config?.origin) ? { ...suspected, tree: data.digest } : null;
}

/** Whether the policy applies to the call, by the definitions of its conditions. */
export function appliesTo(reader: Reader, seen: Seen, policy: CompiledPolicy, call: Call): Truth {
  const answers = seen.running[call.id]?.answers;
  return applies(
    policy,
    call.facts,
    (id) => answers?.[id] ?? conditionHolds(reader, seen.history, id, policy, call),
  );
}

/** The policies that may apply to the call, by the past that the state holds. `answers` are those from its start. */
export function applyingIn(
  state: SessionState,
  call: Call,
  answers: Readonly<Record<string, Truth>> = {},
): CompiledPolicy[] {
  const reader = readerOf(state);
  if (reader === undefined) return [];
  const history = historyIn(state.policyPast?.memory ?? {});
  return reader.rules.policies.filter(
    (policy) =>
      applies(
        policy,
        call.facts,
        (id) => answers[id] ?? conditionHolds(reader, history, id, policy, call),
      ) !== "no",
  );
}

/** Whether a policy may keep the job from running again. One that asks does, since its approval is used up. */
export function isRerunStopped(job: string, before: SessionState, record: SessionRecord): boolean {
  const { policyPast } = record.input;
  const state = policyPast && before === record.before ? { ...before, policyPast } : before;
  const id = callIdOf(job);
  const { facts = {}, answered } = state.watchedCalls?.[id] ?? {};
  return applyingIn(state, { id, facts }, answered).length > 0;
}

function afterStart(reader: Reader, seen: Seen, call: Call, wasApproved: boolean, tree?: string): Seen {
  if (call.id in seen.running) return seen;
  const { policies, conditions } = reader.rules;
  const watching = Object.entries(conditions).filter(([, machine]) => isWatchedBy(machine, call.facts));
  const judging = policies.filter((policy) => applies(policy, call.facts, () => "unknown") !== "no");
  if (watching.length + judging.length === 0) return seen;
  const counting = watching.filter(([, { type }]) => type !== "passed").map(([id]) => id);
  const answers = judging.flatMap((policy) =>
    [policy.when, policy.unless]
      .flatMap(leavesOf)
      .filter((id) => counting.includes(id))
      .map((id) => [id, conditionHolds(reader, seen.history, id, policy, call)]),
  );
  return {
    history: historyAfter(reader, seen.history, { type: "started", ...call, tree }),
    running: {
      ...seen.running,
      [call.id]: { facts: call.facts, answers: Object.fromEntries(answers), wasApproved },
    },
  };
}

function afterEvent(reader: Reader, seen: Seen, event: Event, before: SessionState, input: Input): Seen {
  if (event.type === "tool.started")
    return afterStart(
      reader,
      seen,
      callNamed(event.data.tool_call.id, before, input),
      isApproved(event),
      before.checkpoint?.digest ?? undefined,
    );
  const change = changeIn(event, before, input);
  if (change !== null) {
    // A fork has none of its source's work.
    const running = event.type === "session.forked" ? {} : seen.running;
    return { running, history: historyAfter(reader, seen.history, change) };
  }
  const end = endIn(event, before);
  const facts = end && seen.running[end.id]?.facts;
  if (!end || !facts) return seen;
  return {
    history: historyAfter(reader, seen.history, { type: "ended", ...end, facts }),
    running: without(seen.running, end.id),
  };
}

export interface Monitored extends Seen {
  /** Whether an event of this record has been followed. */
  isInRecord: boolean;
}

/** What other sessions did comes with the input, and so goes before its first event. */
function atEvent(seen: Monitored, { policyPast }: Input): Monitored {
  return policyPast && !seen.isInRecord ? { ...seen, history: historyIn(policyPast.memory) } : seen;
}

/** What a started call then does has laws of its own, and new policies have new conditions. */
const SET_THE_PAST = ["program.judged", "writes.judged", "session.configured"];

export interface Questions {
  holds?(reader: Reader, seen: Monitored, event: Event, before: SessionState, input: Input): boolean;
  holdsAfter?(seen: Seen, after: SessionState): boolean;
}

/** The parts of a law that asks about the history. It costs nothing in a session without policies. */
export function monitoring(
  { holds, holdsAfter }: Questions,
  code?: UserCode,
): Omit<RecordParts<Monitored>, "says"> {
  return {
    reads: "records",
    start: { history: NO_HISTORY, running: {}, isInRecord: false },
    holds(seen, event, before, input) {
      const reader = readerOf(before, code);
      return !reader || !holds || holds(reader, atEvent(seen, input), event, before, input);
    },
    track(seen, event, before, input) {
      const reader = readerOf(before, code);
      if (reader === undefined && !input.policyPast) return seen;
      const given = SET_THE_PAST.includes(event.type) && event.next.policyPast;
      const from = given ? { ...seen, history: historyIn(given.memory) } : atEvent(seen, input);
      return { ...(reader ? afterEvent(reader, from, event, before, input) : from), isInRecord: true };
    },
    holdsAfter: (seen, { after }) => !after.config?.policies || !holdsAfter || holdsAfter(seen, after),
    trackAfter: (seen) => (seen.isInRecord ? { ...seen, isInRecord: false } : seen),
  };
}

/** Without `code`, a policy with a condition in the general form cannot be judged, and is left out. */
export function judgedBy({ rules, code }: Reader): CompiledPolicy[] {
  const isBuiltIn = (id: string): boolean => rules.conditions[id]?.type !== "remember";
  return rules.policies.filter(
    ({ when, unless }) => code || [when, unless].flatMap(leavesOf).every(isBuiltIn),
  );
}

const NO_START_AGAINST_A_POLICY: Questions = {
  holds(reader, seen, event, before, input) {
    if (event.type !== "tool.started" && event.type !== "job.restarted") return true;
    const id = event.type === "tool.started" ? event.data.tool_call.id : callIdOf(event.data.job_id);
    const running = seen.running[id];
    const call =
      event.type === "tool.started" ? callNamed(id, before, input) : { id, facts: running?.facts ?? {} };
    const mayAsk = isApproved(event) || running?.wasApproved;
    return judgedBy(reader).every(
      (policy) => (policy.effect === "ask" && mayAsk) || appliesTo(reader, seen, policy, call) === "no",
    );
  },
};

export const noStartAgainstAPolicy = (code?: UserCode) => monitoring(NO_START_AGAINST_A_POLICY, code);
