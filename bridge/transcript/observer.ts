// The facts that the model's side needs of the world: the sizes of its context, and its budgets.

import { replyIdOf } from "../../engine/base/ids.ts";
import type { Observation } from "../../engine/core/observation.ts";
import type { AttemptOutcome } from "../../engine/core/provider.ts";
import {
  type CommittedEvent,
  type CommittedEventOf,
  committedEventsOf,
  type JournalRecord,
} from "../../engine/core/record.ts";
import type { Texts } from "../../engine/core/texts.ts";
import { costOf } from "../../engine/features/budgets/pricing.ts";
import { type Biller, observeOutcome, observeSummary } from "../../engine/features/requests/observations.ts";
import type { Plan } from "../../engine/session/plan.ts";
import { PromptBuilder } from "../../engine/views/prompt/prompt.ts";
import { summaryRequest } from "../../engine/views/prompt/summary-request.ts";
import { allTokens } from "../../model/common/usage.ts";
import { debit } from "../../model/limits/budget.ts";
import { modelOf } from "../../model/session/lookup.ts";
import type { Funds } from "../../model/session/schema/budgets.ts";
import type { Event } from "../../model/session/schema/events.ts";
import type { SessionState } from "../../model/session/schema/state.ts";

export class Observer {
  /** A transcript's only budget is one of tokens. */
  funds: Funds | undefined;
  readonly #plan: Plan;
  readonly #prompt = new PromptBuilder();
  #asked: CommittedEventOf<"output.message.started" | "context.summarizing"> | null = null;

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

  #see(event: CommittedEvent): void {
    this.#prompt.see(event);
    if (event.type === "output.message.started" || event.type === "context.summarizing") this.#asked = event;
    if (event.type !== "budget.debited" || this.funds === undefined) return;
    const amount = event.data.entries[0]?.amount ?? 0;
    this.funds = {
      ...this.funds,
      budgets: this.funds.budgets.map((budget) => ({ ...budget, ...debit(budget, amount) })),
    };
  }

  /** Gives the measurement that these events ask for, if they do. It does not follow a rewind. */
  follow(events: Event[], sequenceBefore: number, texts: Texts): Observation | null {
    const committedEvents = committedEventsOf({ events, ts: "" } as JournalRecord, sequenceBefore, texts);
    for (const event of committedEvents) this.#see(event);
    const measuring = committedEvents.find((event) => event.type === "context.measuring");
    return measuring ? () => ({ type: "outline", ...this.#prompt.measure(measuring.data) }) : null;
  }

  outcome(outcome: AttemptOutcome, state: SessionState): Observation {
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
    const request = summaryRequest(asked.data, this.#prompt.summaryInput);
    return observeSummary(outcome, request, this.#billerFor(asked.data.model));
  }
}
