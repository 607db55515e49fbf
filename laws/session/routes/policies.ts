// Ties the verdicts of policies to their route: what is refused, what is journaled, and what other sessions are told.
import { MAX_MAIL } from "../../../model/calls/mail.ts";
import { atomTruth, type CallFacts, matchTruth } from "../../../model/policies/facts.ts";
import { leavesOf } from "../../../model/policies/formula.ts";
import type { CompiledPolicy, Machine } from "../../../model/policies/rules.ts";
import type { Truth } from "../../../model/policies/truth.ts";
import { decide } from "../../../model/session/decide.ts";
import type { Event } from "../../../model/session/schema/events.ts";
import { sessionLaw } from "../../session-law.ts";
import { applies, conditionHolds, type History, historyIn } from "../policy-history.ts";
import { appliesTo, callNamed, judgedBy, monitoring, noStartAgainstAPolicy } from "../policy-monitor.ts";
import { callIdOf } from "../reading.ts";
import { POLICY_WORLDS, REMEMBERING_CODE } from "../worlds/policy-worlds.ts";
import { mailCount, shows } from "./facts.ts";
import { routeLaw } from "./form.ts";

const IN_POLICY_WORLDS = { modelOnly: true, worlds: POLICY_WORLDS.map(({ name }) => name) } as const;

export const own_conditions_are_enforced = sessionLaw({
  says: "no call starts against a policy whose condition has a memory of the user's own",
  ...noStartAgainstAPolicy(REMEMBERING_CODE),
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
    if (type === "tool.completed" && event.rule === "verdict")
      return (
        judged?.tool_call_id === data.tool_call_id && judged.verdict !== "allow" && judged.law === data.law
      );
    if (type === "approval.requested") return judged?.verdict === "ask" && judged.law === data.law;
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
  worlds: [...IN_POLICY_WORLDS.worlds, "approvals"],
});

/** Whether the call would be allowed with this condition true and refused with it false, for some answers of the others. */
function helps(policy: CompiledPolicy, id: string, facts: CallFacts): boolean {
  const ids = [policy.when, policy.unless].flatMap(leavesOf);
  return Array.from({ length: 2 ** ids.length }).some((_, bits) => {
    const given =
      (own: Truth) =>
      (other: string): Truth =>
        other === id ? own : (bits >> ids.indexOf(other)) & 1 ? "yes" : "no";
    return applies(policy, facts, given("yes")) === "no" && applies(policy, facts, given("no")) !== "no";
  });
}

export const verdicts_give_their_facts = sessionLaw({
  says: "a verdict lists the matches that may hold, and for each condition whether it holds, whether it should, and how it stands",
  ...monitoring(
    {
      holds(reader, seen, { type, data }, before, input) {
        if (type !== "policy.judged") return true;
        const call = callNamed(data.tool_call_id, before, input);
        const { memory = {} } = (seen.isInRecord ? undefined : input.policyPast) ?? before.policyPast ?? {};
        return data.policies.every(({ law, matches, conditions }) => {
          const policy = reader.rules.policies.find(({ name }) => name === law) as CompiledPolicy;
          const held = leavesOf(policy.match).filter((atom) => atomTruth(call.facts, atom) !== "no");
          const wanted = [policy.when, policy.unless].flatMap(leavesOf).map((id) => {
            const machine = reader.rules.conditions[id] as Machine;
            return {
              holds:
                seen.running[call.id]?.answers[id] ?? conditionHolds(reader, seen.history, id, policy, call),
              needed: helps(policy, id, call.facts),
              count: machine.type === "atLeast" ? (seen.history.counts[id]?.[1] ?? 0) : undefined,
              of: machine.type === "atLeast" ? machine.count : undefined,
              status:
                machine.type === "passed"
                  ? (memory.passes?.[id + reader.directory]?.status ?? "never_ran")
                  : undefined,
              uncounted: before.uncounted?.[id],
            };
          });
          return (
            `${matches.map((it) => it.cannot_tell ?? "yes")}` ===
              `${held.map((atom) => call.facts.unknown?.[atom] ?? "yes")}` &&
            conditions.length === wanted.length &&
            wanted.every((it, at) => shows(conditions[at], it))
          );
        });
      },
    },
    REMEMBERING_CODE,
  ),
  ...IN_POLICY_WORLDS,
});

export const refusals_say_why_a_run_did_not_count = sessionLaw({
  says: "why a run of the tests did not count is kept, until one counts",
  reads: "records",
  start: null as string | null,
  track(why, { type, data }, before, input) {
    if (type !== "tool.started") return why;
    const { yes, inexact } = callNamed(data.tool_call.id, before, input).facts;
    return yes?.includes("m1") ? (inexact?.m1 ?? null) : why;
  },
  holdsAfter: (why, { after }) => (after.uncounted?.c0 ?? null) === why,
  ...IN_POLICY_WORLDS,
  worlds: ["policy_inexact_tests"],
});

export const own_conditions_replay_without_their_code = sessionLaw({
  says: "the recorded answers of a user's functions give the same decision again, and without them no call that needs one starts",
  reads: "records",
  holdsAfter(_, { before, input, events }) {
    const allows = ({ type, data }: Event): boolean => type === "policy.judged" && data.verdict === "allow";
    const blind = decide(before, { ...input, userAnswers: [] });
    const memoryIn = (given: readonly Event[]) =>
      given.findLast(({ next }) => next.policyPast)?.next.policyPast?.memory;
    const isStepped = input.policyPast === undefined && memoryIn(events) !== undefined;
    return (
      JSON.stringify(decide(before, input, REMEMBERING_CODE)) === JSON.stringify(events) &&
      !blind.some(allows) &&
      (!isStepped || memoryIn(blind)?.remembered?.c0 === null)
    );
  },
  ...IN_POLICY_WORLDS,
  worlds: ["policy_remembered"],
});

export const tests_are_trusted_only_on_fresh_files = sessionLaw({
  says: "a call that passed tests let through starts only in the record of a checkpoint, and no other call waits for one again",
  reads: "records",
  holds(_, { type, data }, before, input, { events }) {
    if (type === "policy.judged") return data.verdict !== "allow" || input.type === "tree";
    if (type !== "tree.reading" || !before.tree || before.phase !== "running_tools") return true;
    const [waiting = ""] = Object.keys(before.calls);
    const isPush = callNamed(waiting, before, input).facts.yes?.includes("m0") === true;
    return (
      isPush &&
      before.policyPast?.memory.passes?.c0?.status === "passed" &&
      !events.some((it) => it.type === "tree.read")
    );
  },
  ...IN_POLICY_WORLDS,
  worlds: ["policy_checkpoints"],
});

export const added_policies_bind_waiting_jobs = sessionLaw({
  says: "a job that a crash cut was not read for a policy that is added since, so it does not run again",
  reads: "records",
  holds: (_, { type }, { config }) => type !== "job.restarted" || config?.policies?.policies.length === 1,
  ...IN_POLICY_WORLDS,
  worlds: ["policy_added", "policy_added_to_an_unread_job"],
});

export const added_policies_keep_the_past = routeLaw({
  says: "added policies start with what they make of the past, change nothing that earlier ones remember, and are told to the model unless the mail is full",
  on: {
    "session.configured"({ data, next }, { before, input }) {
      if (input.type !== "configure" || !input.added) return data.note === undefined;
      const { note, memory } = input.added;
      const { version = 0, memory: was = {} } = before.policyPast ?? {};
      const [given, kept, is] = [historyIn(memory), historyIn(was), historyIn(next.policyPast?.memory ?? {})];
      return (
        (next.policyPast?.version ?? 0) > version &&
        shows(is, {
          counts: { ...given.counts, ...kept.counts },
          latest: kept.latest,
          memories: { ...given.memories, ...kept.memories },
        }) &&
        shows(data, { note: mailCount(before) < MAX_MAIL ? note : undefined })
      );
    },
  },
});
