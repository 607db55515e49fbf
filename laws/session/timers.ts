// The waits inside tools, and the timers of the engine's own tasks.
import { type DataOf, type Event, isNested } from "../../model/session/schema/events.ts";
import type { Input } from "../../model/session/schema/inputs.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import { sessionLaw } from "../session-law.ts";
import { settingsOf, without } from "./reading.ts";

/** How long a call may wait for a client, a remote function or subagents. Null if it waits for none of them. */
function limitOf(
  { tool_call: { id, name } }: DataOf<"tool.started">,
  before: SessionState,
  input: Input,
): number | null {
  const { deadlines, rules, tools } = settingsOf(before);
  const intent = input.type === "nested_call" && input.id === id ? input.intent : before.calls[id]?.intent;
  if (deadlines === undefined || intent?.kind !== "run") return null;
  if (intent.bounded || (name === "agents" && intent.children !== undefined))
    return rules.toolBlockingBudgetMs;
  return id in before.calls && tools.some((tool) => tool.name === name && tool.byClient)
    ? deadlines.clientWaitMs
    : null;
}

export const tool_wait_expires_on_time = sessionLaw<Record<string, { until: number; nested: boolean }>>({
  says: "a wait for a client, a remote function or subagents expires once an attempt, at its limit and never before",
  reads: "records",
  start: {},
  holds: (waits, { type, data }, _, { now }) =>
    type !== "tool.wait_expired" || now >= (waits[data.tool_call_id]?.until ?? Infinity),
  track(waits, event, before, input) {
    const { type, data } = event;
    if (type === "tool.completed" || type === "tool.wait_expired") return without(waits, data.tool_call_id);
    // A stop, a crash or a question has ended the waits of the turn's own calls.
    if (type === "turn.stopping" || type === "turn.interrupted" || type === "turn.blocked")
      return Object.fromEntries(Object.entries(waits).filter(([, { nested }]) => nested));
    if (type !== "tool.started") return type === "session.forked" ? {} : waits;
    const limitMs = limitOf(data, before, input);
    if (limitMs === null) return waits;
    return { ...waits, [data.tool_call.id]: { until: input.now + limitMs, nested: isNested(event) } };
  },
  holdsAfter: (waits, { input, events }) =>
    Object.entries(waits).every(
      ([id, { until }]) =>
        input.now < until ||
        events.some(({ type, data }) => type === "tool.started" && data.tool_call.id === id),
    ),
});

const asksToStop = ({ type }: Event): boolean => type === "verify.stopping" || type === "processes.stopping";
const kills = ({ type }: Event): boolean => type === "verify.killing" || type === "processes.killing";

/** After each of these, nothing is left that was asked to stop. */
const ENDS: Event["type"][] = [
  "processes.stopped",
  "verify.completed",
  "tree.read",
  "errand.abandoned",
  "session.forked",
];

/** Remembers when the grace period ends. */
export const task_is_killed_after_the_grace = sessionLaw<number | null>({
  says: "tests or background processes that ignore a request to stop are killed once, a whole grace period later",
  reads: "records",
  start: null,
  holds: (until, event, _, { now }) => !kills(event) || (until !== null && now >= until),
  track(until, event, before, { now }) {
    if (asksToStop(event)) return now + settingsOf(before).rules.killGraceMs;
    return kills(event) || ENDS.includes(event.type) ? null : until;
  },
  holdsAfter: (until, { input, events }) => until === null || input.now < until || events.some(asksToStop),
});
