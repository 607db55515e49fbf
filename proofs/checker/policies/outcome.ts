// What a check of one policy concludes.
import type { PolicyRules } from "../../../model/policies/rules.ts";
import type { Outcome } from "../../prover/verdict.ts";
import type { Story } from "../story.ts";
import type { PolicySet } from "./histories.ts";

export interface PolicyOutcome extends Pick<Outcome, "verdict" | "bound" | "reason"> {
  states: number;
  /** A run of the session model, or a history in the words of the matches, one line for each step. */
  counterexample?: Story | { history: string[] };
}

/** A search that cannot be finished gives no verdict. */
export function caught(check: () => PolicyOutcome): PolicyOutcome {
  try {
    return check();
  } catch (error) {
    return { verdict: "unknown", reason: error instanceof Error ? error.message : String(error), states: 0 };
  }
}

/** Why these policies cannot be searched, or null. */
export function untriedValuesIn({ compiled }: PolicySet, { conditions }: PolicyRules): string | null {
  const lacking = Object.keys(conditions)
    .map((id) => compiled.remembered[id])
    .find((condition) => condition?.value !== undefined && !condition.values?.length);
  return lacking
    ? `the condition "${lacking.says}" reads a value from each call, and lists none to try; add values: [...] to it`
    : null;
}
