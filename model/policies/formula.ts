// `anyOf`, `allOf` and `not`, over matches or conditions. A leaf is the id of one of those.
import * as z from "zod";
import { both, either, negate, type Truth } from "./truth.ts";

export type Formula = string | { op: "any" | "all" | "not"; of: Formula[] };
export const Formula: z.ZodType<Formula, Formula> = z.lazy(() =>
  z.union([z.string(), z.strictObject({ op: z.enum(["any", "all", "not"]), of: z.array(Formula) })]),
);

/** `not` holds when none of its parts does. */
export function evaluate(formula: Formula, truthOf: (leaf: string) => Truth): Truth {
  if (typeof formula === "string") return truthOf(formula);
  const parts = formula.of.map((part) => evaluate(part, truthOf));
  if (formula.op === "all") return parts.reduce(both, "yes");
  const some = parts.reduce(either, "no");
  return formula.op === "any" ? some : negate(some);
}

export function leavesOf(formula: Formula | undefined): string[] {
  if (formula === undefined) return [];
  return typeof formula === "string" ? [formula] : [...new Set(formula.of.flatMap(leavesOf))];
}
