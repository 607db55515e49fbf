// What the policies say of a call. One applies unless it surely does not, and `deny` beats `ask`.
import * as z from "zod";
import { type CallFacts, matchTruth } from "./facts.ts";
import { evaluate, leavesOf } from "./formula.ts";
import { conditionTruth, type PolicyContext, type PolicyMemory } from "./memory.ts";
import type { CompiledPolicy, Effect } from "./rules.ts";
import { both, negate, type Truth } from "./truth.ts";

export const Outcome = z.enum(["allow", "ask", "deny"]);
export type Outcome = z.infer<typeof Outcome>;

/** A policy without `when` has "yes" for it, and one without `unless` has "no". */
export function policyOutcome(effect: Effect, match: Truth, when: Truth, unless: Truth): Outcome {
  return both(match, both(when, negate(unless))) === "no" ? "allow" : effect;
}

export function stricter(one: Outcome, other: Outcome): Outcome {
  if (one === "deny" || other === "deny") return "deny";
  return one === "ask" || other === "ask" ? "ask" : "allow";
}

/** What one policy says of a call that it may match. */
export interface Judgement {
  policy: CompiledPolicy;
  outcome: Outcome;
  match: Truth;
  /** By the id of each condition that it names. */
  conditions: Record<string, Truth>;
}

export interface Verdict {
  outcome: Outcome;
  /** In the order of the policies. Those that surely do not match the call are left out. */
  judgements: Judgement[];
}

export function judge(
  context: PolicyContext,
  memory: PolicyMemory,
  call: { id: string; facts: CallFacts },
  /** The conditions that were answered when the call started, and have counted it since. */
  answered: Readonly<Record<string, Truth>> = {},
): Verdict {
  const judgements = context.rules.policies.flatMap((policy): Judgement[] => {
    const match = matchTruth(policy.match, call.facts);
    if (match === "no") return [];
    const conditions: Record<string, Truth> = {};
    for (const id of [...leavesOf(policy.when), ...leavesOf(policy.unless)])
      conditions[id] ??= answered[id] ?? conditionTruth(context, memory, id, call, policy.match);
    const truthOf = (id: string): Truth => conditions[id] ?? "unknown";
    const when = policy.when === undefined ? "yes" : evaluate(policy.when, truthOf);
    const unless = policy.unless === undefined ? "no" : evaluate(policy.unless, truthOf);
    return [{ policy, outcome: policyOutcome(policy.effect, match, when, unless), match, conditions }];
  });
  return { outcome: judgements.map(({ outcome }) => outcome).reduce(stricter, "allow"), judgements };
}
