// Monitors of tool calls.
import { admit } from "../../model/permissions/admission.ts";
import { callOf, configOf, traitsOf } from "../../model/session/lookup.ts";
import { nestedTraits } from "../../model/session/routes/nested-calls.ts";
import { admissionFacts } from "../../model/session/routes/refusals.ts";
import { type Event, isNested } from "../../model/session/schema/events.ts";
import type { Input } from "../../model/session/schema/inputs.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import { BROKEN, endsTurn, type Monitor, restoredBy, without } from "./monitor.ts";

function callsMadeIn(event: Event): string[] {
  if (event.type !== "output.message.completed") return [];
  return event.data.message.content.filter((part) => part.type === "tool_call").map(({ id }) => id);
}

/** The calls that have no result yet, after this event. */
function unanswered(calls: string[], event: Event): string[] {
  if (event.type === "tool.completed") return calls.filter((id) => id !== event.data.tool_call_id);
  if (event.type === "output.message.completed") return calls.concat(callsMadeIn(event));
  return restoredBy(event)?.calls ?? calls;
}

/** Breaks at an event that is `forbidden` while a call has no result. */
export function neverInsideBatch(forbidden: (event: Event) => boolean): Monitor<string[]> {
  return {
    start: [],
    see: (calls, event) => (calls.length > 0 && forbidden(event) ? BROKEN : unanswered(calls, event)),
  };
}

function isSafe(state: SessionState, tool: string): boolean {
  return traitsOf(configOf(state), tool)?.replay === "safe";
}

/** Remembers the calls that may still start. A tool counts as what it was declared to be when it ran. */
export const unsafeStartsOnce: Monitor<string[]> = {
  start: [],
  see(mayStart, event, before) {
    // A call that a rewind brings back may have run since, so it never starts.
    if (restoredBy(event) !== null) return [];
    if (event.type !== "tool.started" || isNested(event)) return unanswered(mayStart, event);
    const { id, name } = event.data.tool_call;
    if (!mayStart.includes(id)) return BROKEN;
    return isSafe(before, name) ? mayStart : mayStart.filter((other) => other !== id);
  },
};

export const safeCallSurvives: Monitor<null> = {
  start: null,
  see(_, { type, data }, before) {
    if (isNested({ data })) return null;
    const givenUp = type === "tool.completed" && data.status === "interrupted" && data.cause !== "rewound";
    return givenUp && isSafe(before, data.tool_name) && before.phase !== "stopping" ? BROKEN : null;
  },
};

function verdictOn(state: SessionState, id: string, input: Input): string | undefined {
  if (input.type === "nested_call" && input.id === id)
    return admit(...admissionFacts(configOf(state), nestedTraits(input.name), input));
  const call = state.calls[id];
  const traits = call && traitsOf(configOf(state), call.name);
  return traits && admit(...admissionFacts(configOf(state), traits, call));
}

export const policyIsObeyed: Monitor<null> = {
  start: null,
  see(_, { type, rule, data }, before, input) {
    if (type === "tool.started")
      return verdictOn(before, data.tool_call.id, input) === "admitted" ? null : BROKEN;
    if (type !== "tool.completed" || rule !== "admission") return null;
    return data.status === "refused" && data.cause === verdictOn(before, data.tool_call_id, input)
      ? null
      : BROKEN;
  },
};

type Attempts = Record<string, "made" | "running" | "cut_short">;

export const settlesOnce: Monitor<Attempts> = {
  start: {},
  see(calls, event) {
    if (isNested(event)) return calls;
    const restored = restoredBy(event);
    if (restored !== null) return Object.fromEntries(restored.calls.map((id) => [id, "running"]));
    switch (event.type) {
      case "tool.started": {
        const { tool_call, rerun } = event.data;
        const mayStart = calls[tool_call.id] === (rerun ? "cut_short" : "made");
        return mayStart ? { ...calls, [tool_call.id]: "running" } : BROKEN;
      }
      case "tool.completed":
        return event.data.tool_call_id in calls ? without(calls, event.data.tool_call_id) : BROKEN;
      case "turn.interrupted":
        return Object.fromEntries(
          Object.entries(calls).map(([id, was]) => [id, was === "running" ? "cut_short" : was]),
        );
      case "output.message.completed":
        return { ...calls, ...Object.fromEntries(callsMadeIn(event).map((id) => [id, "made"])) };
      default:
        return endsTurn(event) && Object.keys(calls).length > 0 ? BROKEN : calls;
    }
  },
  rest: (calls, { input }) => (input.type === "end" && callOf(input.work) in calls ? BROKEN : calls),
};

/** Remembers the nested calls that have started and not settled. */
export const nestedSettlesOnce: Monitor<string[]> = {
  start: [],
  see(open, event, _, input) {
    if (event.type === "session.forked") return [];
    if (!isNested(event)) return open;
    const isAsked = (id: string) => input.type === "nested_call" && input.id === id && !open.includes(id);
    if (event.type === "tool.started")
      return isAsked(event.data.tool_call.id) ? [...open, event.data.tool_call.id] : BROKEN;
    if (event.type !== "tool.completed") return BROKEN;
    const { tool_call_id: id, status } = event.data;
    if (open.includes(id)) return open.filter((other) => other !== id);
    return status === "refused" && isAsked(id) ? open : BROKEN;
  },
  rest(open, { input, events }) {
    if (input.type === "nested_call") return events.some(isNested) ? open : BROKEN;
    const isOver = (id: string) =>
      input.type === "open" || (input.type === "end" && callOf(input.work) === id);
    return open.some(isOver) ? BROKEN : open;
  },
};

/** Remembers the calls that a client has yet to be asked for, and which of them have started. */
export const asksOnce: Monitor<Record<string, "made" | "started">> = {
  start: {},
  see(calls, event, before) {
    if (restoredBy(event) !== null) return {};
    switch (event.type) {
      case "output.message.completed":
        return Object.fromEntries(callsMadeIn(event).map((id) => [id, "made"]));
      case "tool.started": {
        const { id, name } = event.data.tool_call;
        return id in calls && traitsOf(configOf(before), name)?.byClient
          ? { ...calls, [id]: "started" }
          : calls;
      }
      case "tool.call_requested": {
        const asked = event.data.tool_calls.map(({ id }) => id);
        const areOwed = asked.every((id, at) => calls[id] === "started" && asked.indexOf(id) === at);
        return areOwed ? asked.reduce(without, calls) : BROKEN;
      }
      default:
        return calls;
    }
  },
  rest: (calls) => (Object.values(calls).includes("started") ? BROKEN : calls),
};
