// What the engine read in one call, for the policies in force.
import * as z from "zod";
import { PositiveCount } from "../common/count.ts";
import { TextRef } from "../common/text.ts";
import { evaluate, type Formula } from "./formula.ts";
import { REASONS, type Reason } from "./reasons.ts";
import type { Truth } from "./truth.ts";

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

export const ReasonCode = z.enum(Object.keys(REASONS) as Reason[]);

/** Each field is keyed by the id of an atomic match, except the last two. A call that matches nothing has `{}`. */
export const CallFacts = z.strictObject({
  /** The matches that hold. One that is in neither this nor `unknown` does not hold. */
  yes: z.array(z.string()).optional(),
  /** Those of which the engine cannot tell, and why. */
  unknown: z.record(z.string(), ReasonCode).optional(),
  /** Those in `yes` for which the call's success would prove nothing, and why. `passed` ignores them. */
  inexact: z.record(z.string(), ReasonCode).optional(),
  /** For a shell command, which can do several things: how often at most it does what each match describes. */
  times: z.record(z.string(), PositiveCount).optional(),
  /** Those that a command may do after other work, with a program that no shim will judge again. */
  afterOtherWork: z.array(z.string()).optional(),
  /** By the id of a remembered condition: what its `value` gave, as JSON. Null if it threw. */
  values: z.record(z.string(), z.string().nullable()).optional(),
  /** What the disk said while the call was read, as JSON. Only replay uses it. */
  disk: TextRef.optional(),
});
export type CallFacts = z.infer<typeof CallFacts>;

export function atomTruth(facts: CallFacts, atom: string): Truth {
  if (facts.yes?.includes(atom)) return "yes";
  return facts.unknown?.[atom] === undefined ? "no" : "unknown";
}

export function matchTruth(match: Formula, facts: CallFacts): Truth {
  return evaluate(match, (atom) => atomTruth(facts, atom));
}

function mostTimes(match: Formula, facts: CallFacts): number {
  if (matchTruth(match, facts) === "no") return 0;
  if (typeof match === "string") return facts.times?.[match] ?? 1;
  if (match.op === "not") return 1;
  const parts = match.of.map((part) => mostTimes(part, facts));
  return match.op === "all" ? Math.min(...parts) : parts.reduce((sum, part) => sum + part, 0);
}

/** How often at most the call does what the match describes. A call of any tool but the shell does one thing. */
export function timesOf(match: Formula, facts: CallFacts): number {
  const most = mostTimes(match, facts);
  return facts.times === undefined ? Math.min(1, most) : most;
}
