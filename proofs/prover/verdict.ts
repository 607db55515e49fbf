import { sourceLocation } from "./source/outside.ts";
import type { Hazard } from "./symbolic/context.ts";

export type Verdict =
  "proved" | "exhaustive" | "bounded" | "sampled" | "refuted" | "not_inductive" | "vacuous" | "unknown";

/** What was done, exactly. */
export interface Outcome {
  verdict: Verdict;
  /** For `bounded`, what was covered. */
  bound?: string;
  /** Why it is not proved. */
  reason?: string;
  counterexample?: unknown;
  /** How many cases or steps were run without the solver: in order, and at random. */
  enumerated: number;
  samples: number;
}

export function passes(verdict: Verdict, allowSampled = false): boolean {
  return verdict === "sampled" ? allowSampled : ["proved", "exhaustive", "bounded"].includes(verdict);
}

/** The lengths up to which the solver unrolls lists that are folded. */
export const LIST_BOUND = 5;
export const LISTS_COVERED = `every case whose lists have up to ${LIST_BOUND} items`;
export const BEYOND_BOUND = `given admits no case whose lists have up to ${LIST_BOUND} items, and code that folds a list is checked no further`;

export function describeHazard({ node, what }: Hazard): string {
  return `${sourceLocation(node)}: ${what}`;
}
