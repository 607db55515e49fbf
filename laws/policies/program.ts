import * as z from "zod";
import { Count } from "../../model/common/count.ts";
import { ProgramFacts, programStep } from "../../model/policies/program.ts";
import { Outcome } from "../../model/policies/verdict.ts";
import { invariant, law, machine } from "../law.ts";

export const program_starts_only_if_allowed_or_approved = law({
  says: "a program starts exactly if the policies allow it, or only ask and a person approved the call that showed it",
  forAll: { program: ProgramFacts },
  holds: ({ program }) =>
    (programStep(program) !== "refuse") ===
    (program.outcome === "allow" || (program.outcome === "ask" && program.isExpected && program.isApproved)),
});

export const program_is_counted_once = law({
  says: "a program that starts is counted exactly if its call was not counted for it already",
  forAll: { program: ProgramFacts },
  given: ({ program }) => programStep(program) !== "refuse",
  holds: ({ program }) => programStep(program) === (program.isExpected ? "use" : "count"),
});

/** The setting is how many such programs the call's text showed. */
const starts = machine({
  setting: Count,
  state: z.strictObject({ used: Count, onApproval: Count }),
  event: z.strictObject({ outcome: Outcome, isApproved: z.boolean() }),
  initial: () => ({ used: 0, onApproval: 0 }),
  step: (shown, { used, onApproval }, { outcome, isApproved }) => {
    const step = programStep({ outcome, isApproved, isExpected: used < shown });
    return {
      state: {
        used: step === "use" ? used + 1 : used,
        onApproval: step !== "refuse" && outcome === "ask" ? onApproval + 1 : onApproval,
      },
    };
  },
});

export const approval_starts_only_the_programs_shown = invariant(starts, {
  says: "whatever a command starts, no more programs run on its approval than its text showed",
  holds: ({ setting: shown, state }) => state.onApproval <= state.used && state.used <= shown,
});
