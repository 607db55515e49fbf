// Ties the verdicts of policies to their route: what is refused, what is journaled, and what other sessions are told.
import { matchTruth } from "../../../model/policies/facts.ts";
import { sessionLaw } from "../../session-law.ts";
import { type History, historyIn } from "../policy-history.ts";
import { appliesTo, callNamed, judgedBy, monitoring, NO_START_AGAINST_A_POLICY } from "../policy-monitor.ts";
import { callIdOf } from "../reading.ts";
import { POLICY_WORLDS, REMEMBERING_CODE } from "../worlds/policy-worlds.ts";

const IN_POLICY_WORLDS = { modelOnly: true, worlds: POLICY_WORLDS.map(({ name }) => name) } as const;

export const own_conditions_are_enforced = sessionLaw({
  says: "no call starts against a policy whose condition has a memory of the user's own",
  ...monitoring(NO_START_AGAINST_A_POLICY, REMEMBERING_CODE),
  ...IN_POLICY_WORLDS,
  worlds: ["policy_remembered"],
});

export const policies_refuse_only_what_they_name = sessionLaw({
  says: "a refusal names exactly the policies that may apply to the call",
  ...monitoring(
    {
      holds(reader, seen, { type, data }, before, input) {
        if (type !== "tool.completed" || data.cause !== "law") return true;
        const call = callNamed(data.tool_call_id, before, input);
        const names = judgedBy(reader)
          .filter((policy) => appliesTo(reader, seen, policy, call) !== "no")
          .map(({ name }) => name);
        return (
          data.law === names[0] &&
          names.length > 0 &&
          `${data.policies?.map(({ law }) => law)}` === `${names}`
        );
      },
    },
    REMEMBERING_CODE,
  ),
  ...IN_POLICY_WORLDS,
});

export const policies_stop_only_reruns_that_they_name = sessionLaw({
  says: "a job that a crash cut runs again unless a policy may apply to it, and its own first start is not held against it",
  ...monitoring({
    holds(reader, seen, { type, data }) {
      if (type !== "job.ended" || data.status !== "lost") return true;
      const id = callIdOf(data.job_id);
      const call = { id, facts: seen.running[id]?.facts ?? {} };
      return judgedBy(reader).some((policy) => appliesTo(reader, seen, policy, call) !== "no");
    },
  }),
  ...IN_POLICY_WORLDS,
  worlds: ["policy_reruns"],
});

const textOf = ({ counts, latest, memories }: History): string =>
  JSON.stringify([counts, latest, memories].map((table) => Object.entries(table).sort()));

export const the_tree_learns_each_step = sessionLaw({
  says: "the past that other sessions are given holds every call and change, from the record in which it happens",
  ...monitoring(
    {
      holdsAfter: ({ history }, { policyPast }) =>
        textOf(history) === textOf(historyIn(policyPast?.memory ?? {})),
    },
    REMEMBERING_CODE,
  ),
  ...IN_POLICY_WORLDS,
});

export const each_past_has_its_own_version = sessionLaw({
  says: "a record that changes the past raises its version, so two sessions cannot both build on one past",
  reads: "records",
  holdsAfter(_, { before, input, events, after }) {
    const from = input.policyPast ?? before.policyPast ?? { version: 0, memory: {} };
    const to = after.policyPast ?? from;
    return (
      events.length === 0 ||
      (to.memory === from.memory ? to.version === from.version : to.version > from.version)
    );
  },
  ...IN_POLICY_WORLDS,
});

export const verdicts_are_journaled = sessionLaw({
  says: "a call that a policy may match starts, or is refused by it, only right after a verdict that says so",
  reads: "records",
  holds(_, event, before, input, { events }) {
    const { type, data } = event;
    const previous = events[events.indexOf(event) - 1];
    const judged = previous?.type === "policy.judged" ? previous.data : undefined;
    if (type === "tool.completed" && data.cause === "law")
      return (
        judged?.tool_call_id === data.tool_call_id && judged.verdict !== "allow" && judged.law === data.law
      );
    if (type !== "tool.started") return true;
    const { id, facts } = callNamed(data.tool_call.id, before, input);
    const matching = (before.config?.policies?.policies ?? []).filter(
      ({ match }) => matchTruth(match, facts) !== "no",
    );
    if (matching.length === 0) return judged === undefined;
    return (
      judged?.tool_call_id === id &&
      `${judged.policies.map(({ law }) => law)}` === `${matching.map(({ name }) => name)}`
    );
  },
  ...IN_POLICY_WORLDS,
});
