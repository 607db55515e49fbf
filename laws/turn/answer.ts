import * as z from "zod";
import { Count } from "../../model/common/count.ts";
import { judgeAnswer } from "../../model/turn/answer.ts";
import { invariant, law, machine } from "../law.ts";

export const only_a_conforming_answer_counts = law({
  says: "an answer is accepted exactly when it meets the output schema, however many did not before it",
  restates: true,
  forAll: { conforms: z.boolean(), corrections: Count },
  holds: ({ conforms, corrections }) => (judgeAnswer(conforms, corrections) === "accept") === conforms,
});

export const corrections_are_bounded = law({
  says: "an answer that breaks the schema is sent back three times in a row, and then fails the turn",
  restates: true,
  forAll: { corrections: Count },
  holds: ({ corrections }) => judgeAnswer(false, corrections) === (corrections >= 3 ? "fail" : "correct"),
});

const answers = machine({
  setting: z.null(),
  state: z.strictObject({ sentBack: Count, isOver: z.boolean() }),
  event: z.boolean(),
  initial: () => ({ sentBack: 0, isOver: false }),
  step: (_, { sentBack }, conforms) => ({
    state:
      judgeAnswer(conforms, sentBack) === "correct"
        ? { sentBack: sentBack + 1, isOver: false }
        : { sentBack, isOver: true },
  }),
});

export const output_schema_cannot_cause_a_loop = invariant(answers, {
  says: "whatever a model answers, an output schema costs at most three more requests in a row",
  given: ({ state }) => !state.isOver,
  holds: ({ state }) => state.sentBack <= 3,
});
