import * as z from "zod";
import { PositiveCount } from "../../model/common/count.ts";
import { CommitFailure, dependsOnBalances, isDecidedAgain } from "../../model/limits/commit.ts";
import { invariant, law, machine } from "../law.ts";

export const only_requests_rest_on_balances = law({
  says: "a debit needs an unmoved balance exactly when its record also asks a model for a reply or a summary",
  restates: true,
  forAll: { type: z.string() },
  holds: ({ type }) =>
    dependsOnBalances(type) === ["output.message.started", "context.summarizing"].includes(type),
});

export const moved_balance_is_read_again = law({
  says: "an input whose balances moved before its commit is decided again, up to 1,000 tries in all",
  restates: true,
  forAll: { tries: PositiveCount },
  holds: ({ tries }) => isDecidedAgain("balances_moved", tries) === tries <= 999,
});

export const no_other_commit_is_tried_again = law({
  says: "an input whose commit failed for any other reason is not decided again",
  restates: true,
  forAll: { tries: PositiveCount },
  holds: ({ tries }) => !isDecidedAgain("other", tries),
});

/** The commits of one input, each of which fails. */
const commits = machine({
  setting: z.null(),
  state: z.strictObject({ tries: PositiveCount, gaveUp: z.boolean() }),
  event: CommitFailure,
  initial: () => ({ tries: 1, gaveUp: false }),
  step: (_, { tries }, failure) => ({
    state: isDecidedAgain(failure, tries) ? { tries: tries + 1, gaveUp: false } : { tries, gaveUp: true },
  }),
});

export const contended_commit_ends = invariant(commits, {
  says: "however busy the other sessions on a budget are, an input is decided at most 1,000 times",
  given: ({ state }) => !state.gaveUp,
  holds: ({ state }) => state.tries <= 1000,
});
