// Other sessions spend from the same budgets, and share the policies' past, so either may change between a
// decision and its commit.
import * as z from "zod";

/** Each try that fails does so because another session has committed. */
const MAX_TRIES = 1000;

/**
 * Whether a record with this event is stored only if the budgets that it debits have not changed. Two sessions
 * that each debit and then start a request would otherwise each miss the other's debit.
 */
export function dependsOnBalances(eventType: string): boolean {
  return eventType === "output.message.started" || eventType === "context.summarizing";
}

export const CommitFailure = z.enum(["balances_moved", "other"]);
export type CommitFailure = z.infer<typeof CommitFailure>;

/** Whether the input is decided again, with fresh balances. */
export function isDecidedAgain(failure: CommitFailure, triesSoFar: number): boolean {
  return failure === "balances_moved" && triesSoFar < MAX_TRIES;
}
