// Checks a user's policies. docs/internals/checker.md says why each can be checked with few of the others.
import { noStartAgainstAPolicy } from "../../../laws/session/policy-monitor.ts";
import { TEXT } from "../../../laws/session/worlds/state.ts";
import { type SessionLaw, sessionLaw } from "../../../laws/session-law.ts";
import { compile } from "../../../model/policies/compile.ts";
import type { NamedPolicy } from "../../../model/policies/definition.ts";
import type { CompiledPolicy } from "../../../model/policies/rules.ts";
import { checkWorld } from "../check-world.ts";
import { outerStateIn } from "../outer-state.ts";
import { PolicySet, rulesOf } from "./histories.ts";
import { deadEnd, neverAllows, neverFires, race } from "./mistakes.ts";
import { inNormalForm } from "./normal-form.ts";
import { caught, type PolicyOutcome, untriedValuesIn } from "./outcome.ts";
import { LARGEST_COUNT, MOST_CHANGES, worldsOf } from "./session-worlds.ts";

export { comparePolicies } from "./compare.ts";
export type { PolicyOutcome } from "./outcome.ts";

const MOST_STATES = 50_000;

/** Whether a call can start against the policy, in the session model. `limits` says what was left out. */
function enforcementOf(named: NamedPolicy): PolicyOutcome & { limits: string[] } {
  const set = new PolicySet(compile([named], () => TEXT));
  const { rules, remembered } = set.compiled;
  const policy = rules.policies[0] as CompiledPolicy;
  const law = sessionLaw({ says: named.policy.says, ...noStartAgainstAPolicy(set.code) });
  const worlds = worldsOf(set, policy, [policy]);
  let states = 0;
  for (const world of worlds) {
    const result = checkWorld(world, [{ law: law as SessionLaw, shortest: () => Infinity, onEnter() {} }], {
      mostStates: MOST_STATES,
    });
    const [verdict] = result.verdicts;
    states += result.states;
    if (verdict?.kind === "refuted") {
      const reason = verdict.reason === "it is false" ? "a call starts against it" : verdict.reason;
      return { verdict: "refuted", reason, counterexample: verdict.story, states, limits: [] };
    }
    if (verdict?.kind !== "holds")
      return {
        verdict: "unknown",
        reason: verdict && "reason" in verdict ? verdict.reason : "",
        states,
        limits: [],
      };
  }

  const isLowered = Object.values(rules.conditions).some(
    (it) => it.type === "atLeast" && it.count > LARGEST_COUNT,
  );
  const { calls = [], mostChanges } = worlds[0]?.policies ?? {};
  const limits = [
    ...(isLowered ? [`sessions were searched with its large counts lowered to ${LARGEST_COUNT}`] : []),
    ...(mostChanges ? [`sessions were searched up to ${MOST_CHANGES} changes of its memory`] : []),
    ...(Object.values(remembered).some(({ value }) => value) ? ["only its listed values were tried"] : []),
  ];

  const bound = `${calls.length} classes of calls in every state of ${worlds.length} worlds, with up to 1 job and 2 calls in a reply`;
  return { verdict: "exhaustive", bound, states, limits };
}

function checkPolicy(set: PolicySet, named: NamedPolicy, policy: CompiledPolicy): PolicyOutcome {
  const before = set.states;
  const own = rulesOf(set.compiled.rules, [policy]);
  const conditions = Object.keys(own.conditions).flatMap((id) => set.compiled.remembered[id] ?? []);
  const obstacle = untriedValuesIn(set, own) ?? conditions.map(outerStateIn).find(Boolean);
  if (obstacle) return { verdict: "unknown", reason: obstacle, states: 0 };

  const limits: string[] = [];
  for (const question of [neverFires, neverAllows, race, deadEnd]) {
    const answer = question(set, policy);
    if (answer === null) continue;
    if (answer.verdict === "bounded") limits.push(answer.bound);
    else {
      const { history, ...outcome } = answer;
      return { ...outcome, states: set.states - before, ...(history && { counterexample: { history } }) };
    }
  }
  const { limits: ofSessions, ...outcome } = enforcementOf(named);
  if (outcome.verdict !== "exhaustive") return outcome;
  limits.push(...ofSessions);
  const states = outcome.states + set.states - before;
  return {
    verdict: limits.length > 0 ? "bounded" : "exhaustive",
    bound: [outcome.bound, ...limits].join("; "),
    states,
  };
}

/** Gives a function that checks one of these policies, with them all in force. */
export function policyChecker(policies: readonly NamedPolicy[]): (named: NamedPolicy) => PolicyOutcome {
  const set = new PolicySet(compile(inNormalForm(policies), () => TEXT));
  return (named) =>
    caught(() =>
      checkPolicy(set, named, set.compiled.rules.policies[policies.indexOf(named)] as CompiledPolicy),
    );
}
