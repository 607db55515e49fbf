// A long run that nobody attends, in which each effect keeps to one way of reporting.
import * as z from "zod";
import { isOpen } from "../../model/turn/turn.ts";
import { OutlineMove, SuiteMove, SummaryMove, TreeMove } from "./errand-moves.ts";
import { type FundedWorld, type LongRunMove, ProviderMove, takeMove } from "./long-run-moves.ts";
import { longRunOpeningOf } from "./long-run-world.ts";

/** Left out: reports that end a run at once, and those that only bring its end nearer. */
export const Habits = z.strictObject({
  provider: ProviderMove.exclude(["lasting_failure", "billed_answer", "refusal_with_call"]),
  outline: OutlineMove.exclude(["huge_prompt", "huge_batch"]),
  summary: SummaryMove,
  tree: TreeMove.exclude(["tree_same"]),
  suite: SuiteMove.exclude(["tests_stay_red", "tests_hang"]),
});
export type Habits = z.infer<typeof Habits>;

/** Work outlasts its budget, since an alarm goes before its end. Null if nothing is left to report. */
function afterNextReport(world: FundedWorld, habits: Habits): FundedWorld | null {
  const moves: LongRunMove[] = [...Object.values(habits), "alarm", "oldest_work_returns"];
  for (const move of moves) {
    const { state, decided } = takeMove(world, move);
    if (decided !== null) return state;
  }
  return null;
}

/** The run starts with work done and tests yet to be run, so that every errand can come up. */
export function endsWithin(reports: number, habits: Habits): boolean {
  let world: FundedWorld | null = longRunOpeningOf("measuring").state;
  for (let count = 0; count < reports && world !== null; count++) {
    world = afterNextReport(world, habits);
    if (world !== null && !isOpen(world.session.phase)) return true;
  }
  return false;
}
