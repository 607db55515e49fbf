// Policies as the rules see them: formulas over ids. compile.ts makes this, and the session's Config holds it.
import * as z from "zod";
import { PositiveCount } from "../common/count.ts";
import { TextRef } from "../common/text.ts";
import { Formula } from "./formula.ts";

/** `label` says in words when the condition holds. `happened` is `atLeast` with a count of 1. */
export const Machine = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("atLeast"), label: TextRef, match: Formula, count: PositiveCount }),
  z.strictObject({ type: z.literal("passed"), label: TextRef, match: Formula }),
  z.strictObject({ type: z.literal("remember"), label: TextRef, watches: z.array(Formula) }),
]);
export type Machine = z.infer<typeof Machine>;

export const Effect = z.enum(["deny", "ask"]);
export type Effect = z.infer<typeof Effect>;

export const CompiledPolicy = z.strictObject({
  name: z.string(),
  says: TextRef,
  effect: Effect,
  /** Over the ids of atomic matches. */
  match: Formula,
  /** Over the ids of conditions. */
  when: Formula.optional(),
  unless: Formula.optional(),
});
export type CompiledPolicy = z.infer<typeof CompiledPolicy>;

export const PolicyRules = z.strictObject({
  policies: z.array(CompiledPolicy),
  /** The label of each atomic match, by its id: m0, m1 and so on. */
  atoms: z.record(z.string(), TextRef),
  /** By id: c0, c1 and so on. */
  conditions: z.record(z.string(), Machine),
});
export type PolicyRules = z.infer<typeof PolicyRules>;
