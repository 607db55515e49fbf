import * as z from "zod";
import { PositiveCount } from "../../model/common/count.ts";
import { dependsOnBalances, isDecidedAgain } from "../../model/limits/commit.ts";
import { law } from "../law.ts";

export const only_requests_rest_on_balances = law({
  says: "a debit needs an unmoved balance exactly when its record also asks a model for a reply or a summary",
  forAll: { type: z.string() },
  holds: ({ type }) =>
    dependsOnBalances(type) === ["output.message.started", "context.summarizing"].includes(type),
});

export const moved_balance_is_read_again = law({
  says: "an input whose balances moved before its commit is decided again, up to 1,000 tries in all",
  forAll: { tries: PositiveCount },
  holds: ({ tries }) => isDecidedAgain("balances_moved", tries) === tries <= 999,
});

export const no_other_commit_is_tried_again = law({
  says: "an input whose commit failed for any other reason is not decided again",
  forAll: { tries: PositiveCount },
  holds: ({ tries }) => !isDecidedAgain("other", tries),
});
