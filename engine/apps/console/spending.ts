// Spending by day and model, from the journals. Totals are kept in memory, so each record is read once.
import { promptTokens } from "../../../model/common/usage.ts";
import { addSpend, NO_SPEND, type Spend, spendSince } from "../../../model/limits/spend-limit.ts";
import { inUnits } from "../../base/amounts.ts";
import type { JournalRecord } from "../../core/record.ts";
import type { SessionRow, Store } from "../../core/store.ts";
import type { BudgetInfo } from "../../features/budgets/info.ts";
import type { ServerDeps } from "../server/deps.ts";
import { yieldingStore } from "../server/yielding-store.ts";
import type { DailySpend, SpendingReport } from "./data.ts";
import { titleOf } from "./runs.ts";

const DAY_MS = 86_400_000;
/** After this long, a request is answered with what has been read, and the next one continues. */
const READ_MS = 1000;
const MAX_BUDGETS = 20;
const FIRST_RULES_WITH_COSTS = 4;

/** Dollars are in billionths until they are sent. */
type Totals = Map<string, DailySpend>;

function add(totals: Totals, more: DailySpend): void {
  const key = `${more.day} ${more.model}`;
  const known = totals.get(key);
  if (known === undefined) totals.set(key, { ...more });
  else for (const field of ["usd", "tokens", "requests", "unpriced"] as const) known[field] += more[field];
}

/** One session's own spending, as the engine billed it. So the sum agrees with the list of runs. */
class SessionSpending {
  readonly totals: Totals = new Map();
  sequence = 0;
  hash: string | null = null;
  isDamaged = false;
  #configured: string;
  /** That of the latest request. */
  #model = "";
  #spent: Spend = NO_SPEND;
  #reported: Spend = NO_SPEND;

  /** A fork may have no record of its own that names its model. */
  constructor(model: string) {
    this.#configured = model;
  }

  #see({ events, ts, rules }: JournalRecord): void {
    for (const { type, data, next } of events) {
      const before = spendSince(this.#reported, this.#spent);
      this.#spent = next.spent ?? this.#spent;
      if (type === "child.reported") this.#reported = addSpend(this.#reported, data.spend ?? NO_SPEND);
      const { usd, unpriced } = spendSince(before, spendSince(this.#reported, this.#spent));

      const isRequest = type === "output.message.started" || type === "context.summarizing";
      const isReply = type === "output.message.completed" || type === "context.summarized";
      if (type === "session.created" || type === "session.configured") this.#configured = data.model;
      if (isRequest) this.#model = data.model ?? this.#configured;
      const usage = isReply || type === "output.message.discarded" ? data.usage : undefined;
      if (!isRequest && usage === undefined && usd + unpriced === 0) continue;
      add(this.totals, {
        day: ts.slice(0, 10),
        model: this.#model,
        usd,
        tokens: usage === undefined ? 0 : promptTokens(usage) + usage.output_tokens,
        requests: Number(isRequest),
        unpriced: rules < FIRST_RULES_WITH_COSTS ? Number(isRequest) : unpriced,
      });
    }
  }

  async readTo(store: Store, { id, head }: SessionRow): Promise<void> {
    while (!this.isDamaged && this.sequence < head.sequence) {
      const page = await store.records(id, this.sequence);
      this.isDamaged = page.length === 0;
      try {
        for (const { body, sequence, hash } of page) {
          const record = JSON.parse(body) as JournalRecord;
          // What a fork inherits was spent by its source.
          if (record.session === id) this.#see(record);
          [this.sequence, this.hash] = [sequence, hash];
        }
      } catch {
        this.isDamaged = true;
      }
    }
  }
}

function shareUsed({ spent, limit, soft_limit, topped_up }: BudgetInfo): number {
  return spent / ((limit ?? soft_limit ?? 0) + topped_up || 1);
}

export class SpendingReader {
  readonly #deps: ServerDeps;
  #sessions = new Map<string, SessionSpending>();

  constructor(deps: ServerDeps) {
    this.#deps = deps;
  }

  /** Drops what was deleted, or replaced by another journal with the same id. */
  #keepOnly(rows: SessionRow[]): void {
    const kept = new Map<string, SessionSpending>();
    for (const { id, head } of rows) {
      const known = this.#sessions.get(id);
      if (known && (known.sequence < head.sequence || known.hash === head.hash)) kept.set(id, known);
    }
    this.#sessions = kept;
  }

  /** Shared budgets come before those of single sessions. */
  async #budgets(rows: SessionRow[]): Promise<Pick<SpendingReport, "budgets" | "budgetCount">> {
    const all = (await this.#deps.engine.budgets.list()).filter(({ status }) => status !== "disabled");
    const isOfSession = ({ subject_type }: BudgetInfo): number => Number(subject_type === "session");
    all.sort((one, other) => isOfSession(one) - isOfSession(other) || shareUsed(other) - shareUsed(one));
    const budgets = all.slice(0, MAX_BUDGETS).map((budget) => {
      const row = isOfSession(budget) ? rows.find(({ id }) => id === budget.subject_id) : undefined;
      return { ...budget, title: row === undefined ? budget.subject_id : titleOf(row) };
    });
    return { budgets, budgetCount: all.length };
  }

  /** One call at a time. */
  async read(dayCount: number, signal: AbortSignal): Promise<SpendingReport> {
    const now = this.#deps.engine.host.clock.wall().getTime();
    const days = Array.from({ length: dayCount }, (_, index) =>
      new Date(now - (dayCount - 1 - index) * DAY_MS).toISOString().slice(0, 10),
    );
    const [first = ""] = days;
    const store = yieldingStore(this.#deps.store, signal);
    const rows = await store.sessions();
    this.#keepOnly(rows);

    const totals: Totals = new Map();
    const counts = { unread: 0, damaged: 0 };
    const deadline = performance.now() + READ_MS;
    for (const row of rows.filter(({ updatedAt }) => updatedAt >= first)) {
      const session = this.#sessions.get(row.id) ?? new SessionSpending(row.model);
      this.#sessions.set(row.id, session);
      if (performance.now() < deadline) await session.readTo(store, row);
      if (session.isDamaged) counts.damaged += 1;
      else if (session.sequence < row.head.sequence) counts.unread += 1;
      for (const spend of session.totals.values()) if (spend.day >= first) add(totals, spend);
    }
    const spent = [...totals.values()].map((spend) => ({ ...spend, usd: inUnits("usd", spend.usd) }));
    return { days, spent, ...counts, ...(await this.#budgets(rows)) };
  }
}
