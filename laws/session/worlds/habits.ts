// A long run that nobody attends, in which each effect keeps to one way of reporting.
import * as z from "zod";
import { isOpen } from "../../../model/turn/turn.ts";
import {
  compacting,
  configWith,
  DOLLAR_BUDGET,
  FALLBACK,
  fundsOf,
  GUARDS,
  MODELS,
  TOKEN_BUDGET,
  verifying,
} from "./configs.ts";
import type { World, WorldState } from "./state.ts";
import { firstStep, type Move, openingOf } from "./steps.ts";

/** Left out: reports that end a run at once, and those that only bring its end nearer. */
export const Habits = z.strictObject({
  provider: z.enum([
    "answer",
    "call_bash",
    "billed_batch",
    "billed_failure",
    "quota_failure",
    "overflow",
    "thinking_refused",
    "cut_call",
  ]),
  outline: z.enum(["context_fits", "context_bulky", "context_long"]),
  summary: z.enum(["summary_whole", "summary_part", "summary_blank", "summary_fails", "summary_overflows"]),
  tree: z.enum(["tree_changed", "tree_partial"]),
  suite: z.enum(["tests_pass", "tests_regress", "test_vanishes"]),
});
export type Habits = z.infer<typeof Habits>;

/** It starts with work done and tests yet to be run, so that every task can come up. */
const LONG_RUN: World<Move> = {
  name: "long_run",
  config: configWith(
    { maxRounds: 4 },
    compacting({ proactive: false, summarizer: MODELS.cheap }),
    GUARDS,
    FALLBACK,
    verifying(false),
  ),
  funds: fundsOf([TOKEN_BUDGET, DOLLAR_BUDGET]),
  bounds: { jobs: 0, messages: 0, subagents: 0, nestedCalls: 0 },
  opening: ["message", "tests_pass", "call_bash", "tree_same", "work_returns", "overflow"],
  moves: [],
};

/** Work outlasts its budget, since an alarm goes before its end. A summary that is written in parts has a last one. */
function afterNextReport(state: WorldState, habits: Habits): WorldState | undefined {
  for (const move of [...Object.values(habits), "summary_whole", "alarm", "work_returns"] as const) {
    const step = firstStep(LONG_RUN, state, move);
    if (step !== undefined) return step.error === undefined ? step.state : undefined;
  }
  return undefined;
}

export function endsWithin(reports: number, habits: Habits): boolean {
  let state = openingOf(LONG_RUN).at(-1)?.state;
  for (let count = 0; count < reports && state !== undefined; count++) {
    state = afterNextReport(state, habits);
    if (state !== undefined && !isOpen(state.session.phase)) return true;
  }
  return false;
}
