// What holds of a user's policies, in every session.
import { matchTruth, timesOf } from "../../model/policies/facts.ts";
import type { PolicyMemory } from "../../model/policies/memory.ts";
import type { PolicyRules } from "../../model/policies/rules.ts";
import { same } from "../law.ts";
import { sessionLaw } from "../session-law.ts";
import { historyIn } from "./policy-history.ts";
import { callNamed, noStartAgainstAPolicy } from "./policy-monitor.ts";

export const no_call_starts_against_a_policy = sessionLaw({
  says: "no call starts, or starts again, while a policy may deny it or lacks the approval that it asks for",
  ...noStartAgainstAPolicy(),
});

/** The policies that deny a kind of call when so many of that kind have started. */
function capsIn({ policies, conditions }: PolicyRules) {
  return policies.flatMap(({ effect, match, when, unless }) => {
    const machine = typeof when === "string" ? conditions[when] : undefined;
    const isCap =
      effect === "deny" &&
      !unless &&
      JSON.stringify(match) === JSON.stringify(machine?.type === "atLeast" && machine.match);
    return isCap && machine?.type === "atLeast" ? [{ id: when as string, match, count: machine.count }] : [];
  });
}

export const caps_count_calls_in_flight = sessionLaw({
  says: "a cap is never passed: not by the calls of one reply, by those still running, or by those of other sessions",
  reads: "records",
  start: {} as Record<string, number>,
  holdsAfter: (started, { after }) =>
    !after.config?.policies ||
    capsIn(after.config.policies).every(({ id, count }) => (started[id] ?? 0) <= count),
  track(started, { type, data }, before, input) {
    const rules = before.config?.policies;
    if (type === "session.configured" && rules) return {};
    if (type !== "tool.started" || data.rerun || !rules) return started;
    const { facts } = callNamed(data.tool_call.id, before, input);
    const { tallies } = (input.policyPast ?? before.policyPast)?.memory ?? {};
    const counts = capsIn(rules)
      .filter(({ match }) => matchTruth(match, facts) !== "no")
      .map(({ id, match }) => [
        id,
        Math.max(started[id] ?? 0, tallies?.[id]?.possible ?? 0) + timesOf(match, facts),
      ]);
    return { ...started, ...Object.fromEntries(counts) };
  },
});

function forgetsNothing(before: PolicyMemory, after: PolicyMemory): boolean {
  const [was, is] = [historyIn(before), historyIn(after)];
  const hasPassed = (run?: (typeof was.latest)[string]): boolean => run?.hasEnded === true && !run.isInDoubt;
  return (
    Object.entries(was.counts).every(([id, counts]) =>
      counts.every((count, at) => (is.counts[id]?.[at] ?? 0) >= count),
    ) &&
    Object.entries(is.latest).every(([key, run]) => !hasPassed(run) || hasPassed(was.latest[key])) &&
    Object.keys(was.memories).every((id) => id in is.memories)
  );
}

const DETOURS = ["open", "halt", "rewind", "fork", "leave", "assign", "report", "dismiss"];

export const nothing_widens_what_is_allowed = sessionLaw({
  says: "a subagent, a crash, a rewind or a fork lifts no policy, takes back no count, and makes no test count as passed",
  reads: "records",
  types: DETOURS,
  holdsAfter(_, { before, input, events, after }) {
    const rules = before.config?.policies;
    if (!rules || events.length === 0 || !DETOURS.includes(input.type)) return true;
    const pasts = [before.policyPast, input.policyPast];
    const [latest = {}] = pasts.flatMap((past) => past?.memory ?? []).reverse();
    // A fork takes on its source's latest settings, if those have changed since.
    const inForce = input.type === "fork" && input.latest ? input.latest.config.policies : rules;
    return same(after.config?.policies, inForce) && forgetsNothing(latest, after.policyPast?.memory ?? {});
  },
});
