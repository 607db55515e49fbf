// Routes a call through the user's policies, at the moment when nothing else keeps it from starting.
import { atomTruth, type CallFacts, matchTruth } from "../../policies/facts.ts";
import { type Formula, leavesOf } from "../../policies/formula.ts";
import { isExactly, type PolicyContext, passOf } from "../../policies/memory.ts";
import type { Machine } from "../../policies/rules.ts";
import type { Truth } from "../../policies/truth.ts";
import { type Judgement, judge, type Verdict } from "../../policies/verdict.ts";
import type { Decision } from "../decision.ts";
import { keepJudgedCall } from "../judged-calls.ts";
import { NO_PAST, pastAfter, policyContextOf } from "../policy-past.ts";
import type { Intent } from "../schema/facts.ts";
import type { JudgementData } from "../schema/policies.ts";
import type { Next, SessionState } from "../schema/state.ts";
import type { Settled } from "./repeats.ts";
import { NO_RESULT } from "./results.ts";

const ALLOWED: Verdict = { outcome: "allow", judgements: [] };

export function factsOf(intent: Intent): CallFacts {
  return (intent.kind !== "malformed" && intent.facts) || {};
}

/** What the policies say now of something with these facts. It emits nothing. */
export function judgeFacts(
  { state, code }: Decision,
  id: string,
  facts: CallFacts,
  answered?: Readonly<Record<string, Truth>>,
): Verdict {
  const context = policyContextOf(state, code);
  return context ? judge(context, (state.policyPast ?? NO_PAST).memory, { id, facts }, answered) : ALLOWED;
}

/** A call that runs again after a crash has been counted already, which is not held against it. */
export function judgeCall(decision: Decision, id: string, intent: Intent): Verdict {
  return judgeFacts(decision, id, factsOf(intent), decision.state.watchedCalls?.[id]?.answered);
}

export function judgeRerun(decision: Decision, id: string): Verdict {
  const watched = decision.state.watchedCalls?.[id];
  return judgeFacts(decision, id, watched?.facts ?? {}, watched?.answered);
}

/** Whether a change that no checkpoint has seen yet, by a job or a person, could alter the verdict. */
export function restsOnFiles({ config, state, code }: Decision, { judgements }: Verdict): boolean {
  const answers = judgements.flatMap(({ conditions }) => Object.entries(conditions));
  return answers.some(([id, holds]) => {
    const type = config.policies?.conditions[id]?.type;
    if (type !== "remember") return type === "passed" && holds !== "no";
    // One change that may have happened adds a possible memory, unless the condition ignores changes.
    const memories = state.policyPast?.memory.remembered?.[id];
    const after = code.step(id, memories, { type: "changed", by: null, isSure: false });
    return (after?.length ?? 0) > (memories?.length ?? 1);
  });
}

/** The conditions that stand under an odd number of `not`s. */
function negatedIn(formula: Formula | undefined, isNegated: boolean): string[] {
  if (formula === undefined) return [];
  if (typeof formula === "string") return isNegated ? [formula] : [];
  return formula.of.flatMap((part) => negatedIn(part, isNegated !== (formula.op === "not")));
}

function conditionDetails(state: SessionState, context: PolicyContext, id: string, machine: Machine) {
  const { memory } = state.policyPast ?? NO_PAST;
  if (machine.type === "atLeast") return { count: memory.tallies?.[id]?.possible ?? 0, of: machine.count };
  if (machine.type !== "passed") return {};
  const uncounted = state.uncounted?.[id];
  return { status: passOf(context, memory, id).status, ...(uncounted && { uncounted }) };
}

export function describeJudgement(
  { state, code }: Decision,
  facts: CallFacts,
  judgement: Judgement,
): JudgementData {
  const context = policyContextOf(state, code);
  if (context === undefined) throw new Error("the session has no policies");
  const { policy, outcome, conditions } = judgement;
  const needed = [...negatedIn(policy.when, false), ...negatedIn(policy.unless, true)];
  return {
    law: policy.name,
    says: policy.says,
    verdict: outcome,
    matches: leavesOf(policy.match).flatMap((atom) => {
      const [match, why] = [context.rules.atoms[atom], facts.unknown?.[atom]];
      return match && atomTruth(facts, atom) !== "no" ? [{ match, ...(why && { cannot_tell: why }) }] : [];
    }),
    conditions: Object.entries(conditions).flatMap(([id, holds]) => {
      const machine = context.rules.conditions[id];
      if (machine === undefined) return [];
      const details = conditionDetails(state, context, id, machine);
      return [{ condition: machine.label, holds, needed: needed.includes(id), ...details }];
    }),
  };
}

/** Journals the verdict, if any policy had a say. Returns the judgements that gave it. */
export function emitVerdict(
  decision: Decision,
  id: string,
  facts: CallFacts,
  verdict: Verdict,
): JudgementData[] {
  const policies = verdict.judgements.map((judgement) => describeJudgement(decision, facts, judgement));
  const deciding = policies.filter((judgement) => judgement.verdict === verdict.outcome);
  if (deciding[0] === undefined) return [];
  const data = { tool_call_id: id, verdict: verdict.outcome, law: deciding[0].law, policies };
  decision.emit({ type: "policy.judged", rule: "verdict", data, next: {} });
  return deciding;
}

/** Journals the verdict, and returns the result of the call that it refuses. */
export function refusalBy(decision: Decision, id: string, intent: Intent, verdict: Verdict): Settled {
  const policies = emitVerdict(decision, id, factsOf(intent), verdict);
  return { ...NO_RESULT, success: false, status: "refused", cause: "law", law: policies[0]?.law, policies };
}

function concerns(machine: Machine, facts: CallFacts): boolean {
  const matches = machine.type === "remember" ? machine.watches : [machine.match];
  return matches.some((match) => matchTruth(match, facts) !== "no");
}

function uncountedAfter(state: SessionState, concerned: [string, Machine][], facts: CallFacts): Next {
  const passes = concerned.flatMap(([id, machine]) =>
    machine.type === "passed" ? [{ id, ...machine }] : [],
  );
  const uncounted = { ...state.uncounted };
  for (const { id, match } of passes) {
    const [why] = leavesOf(match).flatMap((atom) => facts.inexact?.[atom] ?? []);
    if (isExactly(match, facts)) delete uncounted[id];
    else if (why !== undefined) uncounted[id] = why;
  }
  return JSON.stringify(uncounted) === JSON.stringify(state.uncounted ?? {}) ? {} : { uncounted };
}

/** Journals the verdict, and returns what the call's `tool.started` must assign. That event must be the next. */
export function recordStart(decision: Decision, id: string, intent: Intent, verdict: Verdict): Next {
  const rules = decision.config.policies;
  if (rules === undefined) return {};
  const facts = factsOf(intent);
  emitVerdict(decision, id, facts, verdict);
  const { state, code } = decision;
  const concerned = Object.entries(rules.conditions).filter(([, machine]) => concerns(machine, facts));
  const counting = concerned
    .filter(([, machine]) => machine.type !== "passed")
    .map(([condition]) => condition);
  const answers = verdict.judgements.flatMap(({ conditions }) => Object.entries(conditions));
  const answered = Object.fromEntries(answers.filter(([condition]) => counting.includes(condition)));
  const judged = keepJudgedCall(decision, id, facts, answered, verdict);
  if (state.watchedCalls?.[id] !== undefined || concerned.length + verdict.judgements.length === 0)
    return judged;
  return {
    ...judged,
    watchedCalls: { ...state.watchedCalls, [id]: { facts, answered } },
    ...pastAfter(state, code, { type: "started", id, facts, tree: state.checkpoint?.digest ?? undefined }),
    ...uncountedAfter(state, concerned, facts),
  };
}
