import * as z from "zod";
import { Count } from "../../model/common/count.ts";
import { judgeAnswer } from "../../model/turn/answer.ts";
import { law } from "../law.ts";

export const only_a_conforming_answer_counts = law({
  says: "an answer is accepted exactly when it meets the output schema, however many did not before it",
  forAll: { conforms: z.boolean(), corrections: Count },
  holds: ({ conforms, corrections }) => (judgeAnswer(conforms, corrections) === "accept") === conforms,
});

export const corrections_are_bounded = law({
  says: "an answer that breaks the schema is sent back three times in a row, and then fails the turn",
  forAll: { corrections: Count },
  holds: ({ corrections }) => judgeAnswer(false, corrections) === (corrections >= 3 ? "fail" : "correct"),
});
