// The facts that the model's side needs of the world: the sizes of its context, and its budgets.
import { costOf } from "../../engine/budgets/pricing.ts";
import { replyIdOf } from "../../engine/ids.ts";
import {
  type Happening,
  type HappeningOf,
  happeningsOf,
  type JournalRecord,
} from "../../engine/journal/record.ts";
import type { Texts } from "../../engine/journal/texts.ts";
import { observeSummary } from "../../engine/loop/errand-observations.ts";
import type { Observation } from "../../engine/loop/loop.ts";
import { type Biller, observeOutcome } from "../../engine/loop/observations.ts";
import type { Outcome } from "../../engine/providers/types.ts";
import type { Plan } from "../../engine/session/plan.ts";
import { summaryRequest } from "../../engine/views/context/summary-request.ts";
import { Prompt } from "../../engine/views/prompt.ts";
import { debit } from "../../model/budget.ts";
import type { Event } from "../../model/session/events.ts";
import type { Funds } from "../../model/session/long-run-facts.ts";
import { modelOf } from "../../model/session/lookup.ts";
import type { SessionState } from "../../model/session/state.ts";
import { allTokens } from "../../model/usage.ts";

export class Observer {
  /** A transcript's only budget is one of tokens. */
  funds: Funds | undefined;
  readonly #plan: Plan;
  readonly #prompt = new Prompt();
  #asked: HappeningOf<"output.message.started" | "context.summarizing"> | null = null;

  constructor(plan: Plan) {
    this.#plan = plan;
    const { tokens } = plan.settings.budget;
    if (!tokens?.limit) return;
    const limits = { limit: tokens.limit, softLimit: tokens.softLimit ?? null, spent: 0, toppedUp: 0 };
    this.funds = {
      budgets: [{ id: `bdg_${"0".repeat(32)}`, subject: "session", currency: "tokens", ...limits }],
      unpriced: [],
    };
  }

  #billerFor(model: string): Biller {
    return (usage) => {
      const usd = costOf(model, usage, this.#plan.settings.prices, new Date());
      return usd === null && this.funds === undefined
        ? undefined
        : { tokens: allTokens(usage), usd: usd ?? 0 };
    };
  }

  #see(happening: Happening): void {
    this.#prompt.see(happening);
    if (happening.type === "output.message.started" || happening.type === "context.summarizing")
      this.#asked = happening;
    if (happening.type !== "budget.debited" || this.funds === undefined) return;
    const amount = happening.data.entries[0]?.amount ?? 0;
    this.funds = {
      ...this.funds,
      budgets: this.funds.budgets.map((budget) => ({ ...budget, ...debit(budget, amount) })),
    };
  }

  /** Gives the measurement that these events ask for, if they do. It does not follow a rewind. */
  follow(events: Event[], sequenceBefore: number, texts: Texts): Observation | null {
    const happenings = happeningsOf({ events, ts: "" } as JournalRecord, sequenceBefore, texts);
    for (const happening of happenings) this.#see(happening);
    const measuring = happenings.find((happening) => happening.type === "context.measuring");
    return measuring ? () => ({ type: "outline", ...this.#prompt.measure(measuring.data) }) : null;
  }

  outcome(outcome: Outcome, state: SessionState): Observation {
    const { config, settings } = this.#plan;
    const asked = this.#asked;
    if (asked === null) throw new Error("no request is out");
    if (asked.type === "output.message.started") {
      const request = this.#prompt.request(asked.data.running_jobs, modelOf(state));
      const sent = {
        ...request,
        messageId: replyIdOf(asked.data.turn_id, asked.sequence),
        isMeasured: config.compaction !== undefined,
        billOf: this.#billerFor(modelOf(state)),
      };
      return observeOutcome(outcome, sent, this.#plan);
    }
    if (settings.compaction === "off") throw new Error("compaction is off");
    const request = summaryRequest(
      asked.data,
      settings.compaction.summarization,
      this.#prompt.material(asked.data.rounds),
    );
    return observeSummary(outcome, request, this.#billerFor(asked.data.model));
  }
}
