// Other budgets and spending limits. They reach the rules in each input, so the input is what changes.
import { allTokens } from "../../../model/common/usage.ts";
import { Currency, MAX_AMOUNT } from "../../../model/limits/budget.ts";
import { addSpend, NO_SPEND } from "../../../model/limits/spend-limit.ts";
import type { SharedBudget } from "../../../model/session/schema/budgets.ts";
import type { Config } from "../../../model/session/schema/config.ts";
import type { Input } from "../../../model/session/schema/inputs.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import { inMinorUnits } from "../../base/amounts.ts";
import { BudgetSettings } from "../../base/settings/budget.ts";
import type { Layer } from "../../base/settings/check.ts";
import type { ChainLink } from "../../core/chain.ts";
import { sequenceAt } from "../decisions.ts";
import type { Divergence } from "./divergence.ts";

function amount(
  currency: Currency,
  given: number | null | undefined,
  recorded: number | null,
): number | null {
  if (given === undefined) return recorded;
  return given === null ? null : inMinorUnits(currency, given);
}

function isOwnBudget({ subject, currency }: SharedBudget, wanted: Currency): boolean {
  return subject === "session" && currency === wanted;
}

export class TriedBudgets {
  readonly #layer: Layer;
  readonly #setting: BudgetSettings;
  readonly #currencies: Currency[];
  readonly #doubted = new Set<string>();

  constructor(layer: Layer) {
    this.#layer = layer;
    this.#setting = BudgetSettings.parse(layer.budget ?? {});
    this.#currencies = Currency.options.filter((currency) => this.#setting[currency] !== undefined);
  }

  #budgetIn(currency: Currency, state: SessionState, input: Input): SharedBudget[] {
    const recorded = input.funds?.budgets.find((budget) => isOwnBudget(budget, currency));
    const given = this.#setting[currency];
    const limit = amount(currency, given?.limit, recorded?.limit ?? null) ?? MAX_AMOUNT;
    const softLimit = amount(currency, given?.softLimit, recorded?.softLimit ?? null);
    if (limit === MAX_AMOUNT && softLimit === null) return [];
    if (recorded !== undefined) return [{ ...recorded, limit, softLimit }];
    const dollars = addSpend(state.spent ?? NO_SPEND, input.spending?.others ?? NO_SPEND).usd;
    const spent = currency === "usd" ? dollars : allTokens(state.usage);
    return [{ id: `budget_${currency}`, subject: "session", currency, limit, softLimit, spent, toppedUp: 0 }];
  }

  /** The input as the engine would have made it. `config` is the tried one. */
  inputUnder(input: Input, state: SessionState, config: Config): Input {
    const root = "maxSpendUsd" in this.#layer && input.spending?.root;
    const spending = root && { ...input.spending, root: { ...root, limit: config.spending?.limit ?? null } };
    const limited = { ...input, ...(spending && { spending }) } as Input;
    if (this.#currencies.length === 0) return limited;

    const { funds, ...rest } = limited;
    const budgets = [
      ...(funds?.budgets.filter((budget) => !this.#currencies.some((each) => isOwnBudget(budget, each))) ??
        []),
      ...this.#currencies.flatMap((currency) => this.#budgetIn(currency, state, input)),
    ];
    if (budgets.length === 0) return rest as Input;
    // A request to a model with no price has a bill only under a budget.
    const bill = "usage" in input && input.usage && { bill: { tokens: allTokens(input.usage), usd: 0 } };
    const unpriced = config.spending?.unpriced ?? funds?.unpriced ?? [];
    return { ...bill, ...rest, funds: { budgets, unpriced } } as Input;
  }

  #lackAt({ record: { input, events } }: ChainLink, config: Config): string | null {
    const isNew = (currency: Currency) =>
      this.#currencies.includes(currency) &&
      !input.funds?.budgets.some((budget) => isOwnBudget(budget, currency));
    const has = (type: string) => events.some((event) => event.type === type);
    if (
      config.spending === undefined &&
      ("maxSpendUsd" in this.#layer || isNew("usd")) &&
      has("output.message.started")
    )
      return "the session may have reached the limit; the journal does not hold what its requests cost";
    if ((isNew("tokens") || isNew("credits")) && has("child.spawned"))
      return "the budget may have run out while a subagent worked; the journal does not hold the tree's tokens at each moment";
    const asks = events.some(
      ({ type, data }) => type === "tool.started" && data.tool_call.name === "check_budget",
    );
    return asks && this.#currencies.length > 0
      ? "check_budget would have given other numbers; the journal does not hold what the model would have made of that"
      : null;
  }

  /** Each doubt is given once. */
  doubtAt(link: ChainLink, config: Config): Divergence | null {
    const message = this.#lackAt(link, config);
    if (message === null || this.#doubted.has(message)) return null;
    this.#doubted.add(message);
    return { certain: false, sequence: sequenceAt(link, link.record.events.length), rule: "budget", message };
  }
}
