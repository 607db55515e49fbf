// The verdicts of a user's policies, with the facts behind each.
import { refused_call_never_starts } from "../../../laws/session/calls.ts";
import { REASONS } from "../../../model/policies/reasons.ts";
import type { Truth } from "../../../model/policies/truth.ts";
import type { Outcome } from "../../../model/policies/verdict.ts";
import { isNested } from "../../../model/session/schema/events.ts";
import type { JudgementData } from "../../../model/session/schema/policies.ts";
import type { EventContext, EventContextOf } from "./event-context.ts";
import { type Explainers, type ExplanationParts, excerpt, type StateFact } from "./explainer.ts";

const ANSWERS: Record<Truth, string> = { yes: "yes", no: "no", unknown: "cannot tell" };
const VERDICTS: Record<Outcome, string> = { allow: "allows", ask: "asks a person about", deny: "refuses" };

export function judgementFacts(context: EventContext, judgement: JudgementData): StateFact[] {
  const { law, says, verdict, matches, conditions } = judgement;
  return [
    [`Policy ${law}`, `${VERDICTS[verdict]} the call: ${excerpt(context, says)}`],
    ...matches.map(
      ({ match, cannot_tell }): StateFact => [
        excerpt(context, match),
        cannot_tell === undefined ? "yes" : `cannot tell: ${REASONS[cannot_tell]}`,
      ],
    ),
    ...conditions.map(({ condition, holds, count, of, status, uncounted }): StateFact => {
      const details = [
        ANSWERS[holds],
        count !== undefined && `${count} of ${of}`,
        status !== "passed" && status?.replace("_", " "),
        uncounted && `a command did not count: ${REASONS[uncounted]}`,
      ];
      return [excerpt(context, condition), details.filter(Boolean).join("; ")];
    }),
  ];
}

export function refusedByPolicy(context: EventContextOf<"tool.completed">): Omit<ExplanationParts, "tone"> {
  const { law, policies = [] } = context.event.data;
  return {
    title: `refused by the policy ${law}: ${excerpt(context, policies[0]?.says)}`,
    state: policies.flatMap((judgement) => judgementFacts(context, judgement)),
    outcome: `The call never starts, and ${isNested(context.event) ? "the code that made it" : "the model"} is told what would satisfy the policy.`,
    laws: { refused_call_never_starts },
  };
}

export const POLICY_EXPLAINERS: Explainers<"policy.judged"> = {
  "policy.judged": (context) => {
    const { tool_call_id, verdict, law, policies } = context.event.data;
    return {
      title: `The policy ${law} ${VERDICTS[verdict]} ${context.label(tool_call_id)}`,
      tone: verdict === "allow" ? "good" : "warning",
      state: policies.flatMap((judgement) => judgementFacts(context, judgement)),
      outcome:
        "A policy applies unless it surely does not, and a refusal beats a question. The past is that of the whole tree of sessions.",
      laws: { refused_call_never_starts },
    };
  },
};
