// Tool calls: the model's, a client's, and the nested calls of code in the kernel.
import { isNested } from "../../model/session/schema/events.ts";
import type { Input } from "../../model/session/schema/inputs.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import { sessionLaw } from "../session-law.ts";
import { KERNEL_READERS, policyVerdict } from "./policy.ts";
import { callIdOf, callsMadeIn, endsTurn, restoredBy, toolOf, unanswered, without } from "./reading.ts";

function isSafe(state: SessionState, tool: string): boolean {
  return toolOf(state, tool)?.replay === "safe";
}

/** Remembers the calls that may still start. A tool counts as what it was declared to be when it ran. */
export const no_unsafe_call_starts_twice = sessionLaw<string[]>({
  says: "a call that is not safe to repeat starts at most once, across any crashes",
  reads: "records",
  start: [],
  holds: (mayStart, event) =>
    event.type !== "tool.started" || isNested(event) || mayStart.includes(event.data.tool_call.id),
  track(mayStart, event, before) {
    // A call that a rewind brings back may have run since, so it never starts.
    if (restoredBy(event) !== null) return [];
    if (event.type !== "tool.started" || isNested(event)) return unanswered(mayStart, event);
    const { id, name } = event.data.tool_call;
    return isSafe(before, name) ? mayStart : mayStart.filter((other) => other !== id);
  },
});

export const safe_call_survives_a_crash = sessionLaw({
  says: "a crash does not give up on a safe call, unless its turn was stopping",
  reads: "records",
  holds(_, { type, data }, before) {
    const givenUp = type === "tool.completed" && data.status === "interrupted" && data.cause !== "rewound";
    return !givenUp || isNested({ data }) || !isSafe(before, data.tool_name) || before.phase === "stopping";
  },
});

function verdictOn(state: SessionState, id: string, input: Input): string | undefined {
  if (input.type === "nested_call" && input.id === id)
    return policyVerdict(
      state,
      { name: input.name, readOnly: KERNEL_READERS.includes(input.name) },
      input.intent,
    );
  const call = state.calls[id];
  const tool = call && toolOf(state, call.name);
  return tool && policyVerdict(state, tool, call.intent);
}

export const refused_call_never_starts = sessionLaw({
  says: "only a call that every layer of the policy admits starts, and one that a layer refuses settles with the reason",
  reads: "records",
  holds(_, { type, rule, data }, before, input) {
    if (type === "tool.started") return verdictOn(before, data.tool_call.id, input) === "admitted";
    if (type !== "tool.completed" || rule !== "admission") return true;
    return data.status === "refused" && data.cause === verdictOn(before, data.tool_call_id, input);
  },
});

/** A call is "asked" from its work's end until a person has answered for its writes, and "applying" after a yes. */
type Stage = "made" | "running" | "cut_short" | "asked" | "applying";

function onlyWaits({ calls }: SessionState, id: string): boolean {
  const intent = calls[id]?.intent;
  return intent?.kind === "jobs" || (intent?.kind === "run" && intent.children === "awaits");
}

export const call_settles_exactly_once = sessionLaw<Record<string, Stage>>({
  says: "a call starts at most once an attempt, and settles exactly once, by its work's end and before its turn's; one question about its writes may come between, and no answer runs it again",
  reads: "records",
  start: {},
  holds(calls, event, before, input) {
    const { type, data } = event;
    if (type === "approval.requested" && data.writes) {
      const { id } = data.tool_call;
      return calls[id] === "running" && input.type === "end" && callIdOf(input.work) === id;
    }
    if (type === "writes.applying") return calls[data.tool_call_id] === "asked";
    if (type === "turn.blocked") return data.calls.every((id) => onlyWaits(before, id));
    if (type === "tool.started")
      return isNested(event) || calls[data.tool_call.id] === (data.rerun ? "cut_short" : "made");
    if (type === "tool.completed") return isNested(event) || data.tool_call_id in calls;
    return !endsTurn(event) || Object.keys(calls).length === 0;
  },
  track(calls, event) {
    const restored = restoredBy(event);
    if (restored !== null) return Object.fromEntries(restored.calls.map((id) => [id, "running"]));
    switch (event.type) {
      case "tool.started":
        return isNested(event) ? calls : { ...calls, [event.data.tool_call.id]: "running" };
      case "tool.completed":
        return isNested(event) ? calls : without(calls, event.data.tool_call_id);
      case "approval.requested":
        return event.data.writes ? { ...calls, [event.data.tool_call.id]: "asked" } : calls;
      case "writes.applying":
        return { ...calls, [event.data.tool_call_id]: "applying" };
      case "turn.blocked":
        return { ...calls, ...Object.fromEntries(event.data.calls.map((id) => [id, "cut_short"])) };
      case "turn.interrupted":
        return Object.fromEntries(
          Object.entries(calls).map(([id, was]) => [
            id,
            was === "running" || was === "applying" ? "cut_short" : was,
          ]),
        );
      case "output.message.completed":
        return { ...calls, ...Object.fromEntries(callsMadeIn(event).map((id) => [id, "made"])) };
      default:
        return calls;
    }
  },
  holdsAfter: (calls, { input }) =>
    input.type !== "end" || (calls[callIdOf(input.work)] ?? "asked") === "asked",
});

/** Remembers the calls that a client has yet to be asked for, and which of them have started. */
export const client_is_asked_exactly_once = sessionLaw<Record<string, "made" | "started">>({
  says: "a client is asked for each call of its tools in the record that first starts it, and never again, across any crashes",
  reads: "records",
  start: {},
  holds(calls, { type, data }) {
    if (type !== "tool.call_requested") return true;
    const asked = data.tool_calls.map(({ id }) => id);
    return asked.every((id, at) => calls[id] === "started" && asked.indexOf(id) === at);
  },
  track(calls, event, before) {
    if (restoredBy(event) !== null) return {};
    const isClients = (name: string): boolean => toolOf(before, name)?.byClient === true;
    switch (event.type) {
      case "output.message.completed":
        return Object.fromEntries(callsMadeIn(event).map((id) => [id, "made"]));
      case "tool.started": {
        const { id, name } = event.data.tool_call;
        return id in calls && isClients(name) ? { ...calls, [id]: "started" } : calls;
      }
      case "tool.call_requested":
        return event.data.tool_calls.reduce((left, { id }) => without(left, id), calls);
      case "tool.completed":
        return calls[event.data.tool_call_id] === "made" ? without(calls, event.data.tool_call_id) : calls;
      default:
        return calls;
    }
  },
  holdsAfter: (calls) => !Object.values(calls).includes("started"),
});

/** Remembers the nested calls that have started and not settled. */
export const nested_call_settles_exactly_once = sessionLaw<string[]>({
  says: "each request of a cell is refused or started, and one that starts settles once: at its end, or after a crash",
  reads: "records",
  start: [],
  holds(open, event, _, input) {
    if (!isNested(event)) return true;
    const isAsked = (id: string) => input.type === "nested_call" && input.id === id && !open.includes(id);
    if (event.type === "tool.started") return isAsked(event.data.tool_call.id);
    if (event.type !== "tool.completed") return false;
    const { tool_call_id: id, status } = event.data;
    return open.includes(id) || (status === "refused" && isAsked(id));
  },
  track(open, { type, data }) {
    if (type === "session.forked") return [];
    if (type === "tool.started" && isNested({ data })) return [...open, data.tool_call.id];
    return type === "tool.completed" && isNested({ data })
      ? open.filter((id) => id !== data.tool_call_id)
      : open;
  },
  holdsAfter(open, { input, events }) {
    if (input.type === "nested_call") return events.some(isNested);
    return !open.some((id) => input.type === "open" || (input.type === "end" && callIdOf(input.work) === id));
  },
});

export const nested_calls_leave_the_turn_alone = sessionLaw({
  says: "a nested call changes nothing of the batch, the mail, the context or the progress guards",
  reads: "records",
  holds: (_, event) =>
    !isNested(event) ||
    Object.keys(event.next).every((slot) =>
      /^(nestedCalls|policyPast|uncounted|(watch|judg)edCalls)$/.test(slot),
    ),
});
