// Programs that are judged as they start through the PATH.
import * as z from "zod";
import { Count } from "../../common/count.ts";
import { CallFacts } from "../../policies/facts.ts";
import { ProgramStep } from "../../policies/program.ts";
import { Truth } from "../../policies/truth.ts";
import { Outcome } from "../../policies/verdict.ts";
import { Id, TextRef } from "./facts.ts";
import { JudgementData } from "./policies.ts";
import type { Topic } from "./topic.ts";

/** What a call was judged on when it started, for judging what it then does. */
export const JudgedCall = z.strictObject({
  facts: CallFacts,
  /** What the conditions that count it said just before it started. */
  answered: z.record(z.string(), Truth),
  /** The policies under which a person approved it. */
  approved: z.array(z.string()),
  /** By atomic match: how many of the programs that it was counted for have started. */
  used: z.record(z.string(), Count),
});
export type JudgedCall = z.infer<typeof JudgedCall>;

/** `argv` is JSON. */
const start = { argv: TextRef, cwd: TextRef };

export const PROGRAMS_TOPIC = {
  rules: {
    program: ["policies", "Judges a named program again as it starts through the PATH, and counts it once."],
  },
  config: {
    /** The policies name programs, and commands find shims for them on the PATH. */
    shims: z.literal(true).optional(),
  },
  inputs: {
    /** `named` are the atomic matches that name this program, whether or not they hold. */
    program: { ...start, call: Id.nullable(), facts: CallFacts, named: z.array(z.string()) },
  },
  events: {
    /** Only for a program that some policy may match or count. */
    "program.judged": {
      ...start,
      tool_call_id: Id.optional(),
      step: ProgramStep,
      verdict: Outcome,
      law: z.string().optional(),
      policies: z.array(JudgementData),
    },
  },
} satisfies Topic;
