import { AnswerFacts, answerVerdict } from "../../model/policies/approval.ts";
import { law } from "../law.ts";

export const only_a_yes_approves = law({
  says: "a call is approved only by a yes to its open question: never by silence, a no, or an answer about another call",
  forAll: { facts: AnswerFacts },
  holds: ({ facts }) =>
    answerVerdict(facts) !== "approved" || (facts.isForOpenQuestion && facts.answer === "approve"),
});

export const late_answer_approves_nothing = law({
  says: "an open question expires exactly when it has waited its time, whatever answer came after that",
  forAll: { facts: AnswerFacts },
  holds: ({ facts }) =>
    (answerVerdict(facts) === "expired") === (facts.isForOpenQuestion && facts.waitedMs >= facts.timeoutMs),
});

export const answer_in_time_counts = law({
  says: "a yes or a no that came in time is taken as it was given",
  forAll: { facts: AnswerFacts },
  given: ({ facts }) => facts.isForOpenQuestion && facts.waitedMs < facts.timeoutMs,
  holds: ({ facts }) =>
    (answerVerdict(facts) === "approved") === (facts.answer === "approve") &&
    (answerVerdict(facts) === "denied") === (facts.answer === "deny"),
});

export const stray_answer_decides_nothing = law({
  says: "an answer about a closed question, or about other arguments, is ignored",
  forAll: { facts: AnswerFacts },
  holds: ({ facts }) => facts.isForOpenQuestion || answerVerdict(facts) === "ignored",
});
