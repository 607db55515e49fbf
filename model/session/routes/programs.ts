// Routes a program that is about to start through the policies and the program rule.
import { type CallFacts, matchTruth } from "../../policies/facts.ts";
import { leavesOf } from "../../policies/formula.ts";
import { programStep } from "../../policies/program.ts";
import type { CompiledPolicy, Machine, PolicyRules } from "../../policies/rules.ts";
import { stricter } from "../../policies/verdict.ts";
import type { Decision } from "../decision.ts";
import { askingLaws, atomsIn, counts, inDoubt, pastWith } from "../judged-calls.ts";
import type { InputOf } from "../schema/inputs.ts";
import type { JudgedCall } from "../schema/programs.ts";
import { describeJudgement, judgeFacts } from "./policies.ts";

type Program = Pick<InputOf<"program">, "facts" | "named">;

/** Stands for a program that matches only through `not`. */
const NO_ATOM = "other";

/** A policy that does not name the program has judged the call, and has nothing to add. */
function hasSay({ match }: CompiledPolicy, { facts, named }: Program): boolean {
  return matchTruth(match, facts) !== "no" && leavesOf(match).some((atom) => named.includes(atom));
}

export function policiesOn(rules: PolicyRules, program: Program): CompiledPolicy[] {
  return rules.policies.filter((policy) => hasSay(policy, program));
}

/** If not, the program starts with no decision. */
export function concernsPolicies(rules: PolicyRules, program: Program): boolean {
  const isCounted = Object.values(rules.conditions).some((it) => counts(it, program.facts, program.named));
  return isCounted || policiesOn(rules, program).length > 0;
}

function timesShown({ facts }: JudgedCall, atom: string): number {
  if (atom === NO_ATOM) return 1;
  return atomsIn(facts).includes(atom) ? (facts.times?.[atom] ?? 1) : 0;
}

/** The call with this program among those that it has started, or null if it was not counted for one more. */
function afterUse(call: JudgedCall | undefined, { facts, named }: Program): JudgedCall | null {
  if (call === undefined) return null;
  const held = atomsIn(facts).filter((atom) => named.includes(atom));
  const used = (held.length > 0 ? held : [NO_ATOM]).map(
    (atom) => [atom, (call.used[atom] ?? 0) + 1] as const,
  );
  if (used.some(([atom, count]) => count > timesShown(call, atom))) return null;
  return { ...call, used: { ...call.used, ...Object.fromEntries(used) } };
}

/** Any command can claim to start a program. So the past holds that it may have, which never allows more. */
function claimedStarts(machine: Machine, { facts, named }: Program): CallFacts[] {
  if (!counts(machine, facts, named)) return [];
  return [inDoubt(facts, machine.type === "atLeast" ? leavesOf(machine.match) : atomsIn(facts))];
}

export function judgeProgram(decision: Decision, input: InputOf<"program">): void {
  const { argv, cwd, call, facts } = input;
  const { state, config } = decision;
  if (config.policies === undefined || !concernsPolicies(config.policies, input)) return;
  const expected = call === null ? null : afterUse(state.judgedCalls?.[call], input);
  const all = judgeFacts(decision, call ?? "", facts, expected?.answered).judgements;
  const judgements = all.filter(({ policy }) => hasSay(policy, input));
  const verdict = judgements.map(({ outcome }) => outcome).reduce(stricter, "allow");
  const isApproved = askingLaws(judgements).every((law) => expected?.approved.includes(law));
  const step = programStep({ outcome: verdict, isExpected: expected !== null, isApproved });
  const policies = judgements.map((judgement) => describeJudgement(decision, facts, judgement));
  const law = policies.find((judgement) => judgement.verdict === verdict)?.law;
  const used = step === "use" && call !== null && expected !== null && { [call]: expected };
  decision.emit({
    type: "program.judged",
    rule: "program",
    data: { argv, cwd, ...(call && { tool_call_id: call }), step, verdict, ...(law && { law }), policies },
    next: {
      ...(used && { judgedCalls: { ...state.judgedCalls, ...used } }),
      ...(step === "count" && pastWith(decision, call ?? "", (machine) => claimedStarts(machine, input))),
    },
  });
}
