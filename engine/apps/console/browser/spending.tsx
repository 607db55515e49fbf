// Spending by day and by model, and how much of each budget is used.
import { grouped, many } from "../../../audit/explain/amounts.ts";
import { Link, navigate } from "../../../audit/page/browser/kit/address.tsx";
import { dollars } from "../../../audit/page/browser/kit/format.ts";
import { Badge, Card, Disclosure, EmptyState, Notice } from "../../../audit/page/browser/kit/parts.tsx";
import { groupBy, sumOf } from "../../../audit/page/browser/run/run.ts";
import type { BudgetLine, DailySpend, SpendingReport } from "../data.ts";
import { usePolled } from "./api.ts";
import { Choices, Command, Loaded, Screen } from "./parts.tsx";

const PERIODS = ["7", "30", "90"];
/** The models after these share the last colour. */
const COLOURS = 6;
const BUDGET_STATUSES = {
  active: ["Active", "quiet"],
  paused: ["Paused", "warning"],
  exhausted: ["Exhausted", "bad"],
  disabled: ["Removed", "quiet"],
} as const;

const usdOf = (spent: readonly DailySpend[]): number => sumOf(spent, ({ usd }) => usd);
const colourOf = (rank: number): string => `series-${Math.min(rank, COLOURS - 1)}`;

function costOf(spent: readonly DailySpend[]): string {
  const usd = usdOf(spent);
  if (spent.every(({ unpriced }) => unpriced === 0)) return dollars(usd);
  return usd === 0 ? "Unknown" : `At least ${dollars(usd)}`;
}

function dayName(day: string): string {
  return new Date(day).toLocaleDateString("en-US", { month: "short", day: "numeric", timeZone: "UTC" });
}

/** The next round amount. */
function ceilingOf(amount: number): number {
  const power = 10 ** Math.floor(Math.log10(amount));
  return power * ([1, 2, 3, 4, 6, 8].find((step) => step * power >= amount) ?? 10);
}

function Chart({ report: { days, spent }, models }: { report: SpendingReport; models: string[] }) {
  const byDay = groupBy(spent, ({ day }) => day);
  const top = ceilingOf(Math.max(...[...byDay.values()].map(usdOf)) || 1);
  const labelEvery = Math.ceil(days.length / 5);
  return (
    <div class="bars" role="img" aria-label="Cost by day. The table below has the same figures.">
      <div class="bars-scale">
        {[top, top / 2, 0].map((amount) => (
          <span key={amount}>{dollars(amount)}</span>
        ))}
      </div>
      <div class="bars-plot">
        {days.map((day, index) => {
          const parts = (byDay.get(day) ?? []).toSorted(
            (one, other) => models.indexOf(one.model) - models.indexOf(other.model),
          );
          const lines = parts.map((part) => `${part.model}: ${costOf([part])}`);
          return (
            <div key={day} class="bar" title={[`${dayName(day)}: ${costOf(parts)}`, ...lines].join("\n")}>
              {parts.map(({ model, usd }) => (
                <i
                  key={model}
                  class={colourOf(models.indexOf(model))}
                  style={{ height: `${(100 * usd) / top}%` }}
                />
              ))}
              {(days.length - 1 - index) % labelEvery === 0 && <span>{dayName(day)}</span>}
            </div>
          );
        })}
      </div>
    </div>
  );
}

function Totals({
  name,
  groups,
  hasColours,
}: {
  name: string;
  groups: [string, DailySpend[]][];
  hasColours?: boolean;
}) {
  return (
    <table class="table totals">
      <thead>
        <tr>
          <th>{name}</th>
          <th class="figure wide-only">Requests</th>
          <th class="figure wide-only">Tokens</th>
          <th class="figure">Cost</th>
        </tr>
      </thead>
      <tbody>
        {groups.map(([key, spent], rank) => (
          <tr key={key}>
            <td>
              {hasColours && <i class={`swatch ${colourOf(rank)}`} />}
              {key}
            </td>
            <td class="figure faint wide-only">{grouped(sumOf(spent, ({ requests }) => requests))}</td>
            <td class="figure faint wide-only">{grouped(sumOf(spent, ({ tokens }) => tokens))}</td>
            <td class="figure">{costOf(spent)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Budget({ budget }: { budget: BudgetLine }) {
  const { title, subject_type, subject_id, currency, spent, limit, soft_limit, topped_up } = budget;
  const amount = (value: number): string =>
    currency === "usd" ? dollars(value) : `${grouped(value)} ${currency}`;
  const [name, tone] = BUDGET_STATUSES[budget.status];
  const most = (limit ?? soft_limit ?? 0) + topped_up;
  const notes = [
    `${amount(spent)} of ${amount(most)}`,
    topped_up > 0 && `${amount(topped_up)} of it topped up`,
    soft_limit !== null && (limit === null ? "a soft limit" : `soft limit ${amount(soft_limit)}`),
  ];
  return (
    <div class="item">
      <span class="item-head">
        <span class="tag">{subject_type}</span>
        <b class="truncate grow">
          {subject_type === "session" ? <Link to={`/runs/${subject_id}`}>{title}</Link> : title}
        </b>
        {tone !== "quiet" && <Badge tone={tone}>{name}</Badge>}
      </span>
      <span class={`usage ${tone === "quiet" ? "plain" : tone}`}>
        <i style={{ width: `${most > 0 ? Math.min(100, (100 * spent) / most) : 100}%` }} />
      </span>
      <span class="faint">{notes.filter(Boolean).join("; ")}</span>
    </div>
  );
}

function Budgets({ report: { budgets, budgetCount } }: { report: SpendingReport }) {
  const aside =
    budgetCount > budgets.length
      ? `${budgets.length} of ${grouped(budgetCount)}; lawful budget list prints all`
      : "since each was set";
  return (
    <Card title="Budgets" name="budgets" aside={budgetCount > 0 && <span class="faint">{aside}</span>}>
      {budgets.map((budget) => (
        <Budget key={budget.id} budget={budget} />
      ))}
      {budgetCount === 0 && (
        <EmptyState icon="cost" title="No budget is set">
          Each run still stops at its <code>maxSpendUsd</code>. To limit many runs together:
          <Command text="lawful budget set user NAME --limit 100" />
        </EmptyState>
      )}
    </Card>
  );
}

function Figures({ report }: { report: SpendingReport }) {
  const { days, spent, unread, damaged } = report;
  const byModel = [...groupBy(spent, ({ model }) => model)].sort(
    ([, one], [, other]) => usdOf(other) - usdOf(one),
  );
  const byDay = [...groupBy(spent, ({ day }) => day)].sort(([one], [other]) => other.localeCompare(one));
  const unpriced = sumOf(spent, (each) => each.unpriced);
  const tiles = [
    [`Last ${days.length} days`, costOf(spent), "estimated, subagents included"],
    ["Today", costOf(spent.filter(({ day }) => day === days.at(-1))), "days are in UTC"],
    ["Requests", grouped(sumOf(spent, ({ requests }) => requests)), `to ${many(byModel.length, "model")}`],
    ["Tokens", grouped(sumOf(spent, ({ tokens }) => tokens)), "in and out, as reported"],
  ];
  return (
    <>
      {unread > 0 && (
        <Notice tone="plain">
          These totals are partial: {many(unread, "journal is", "journals are")} still being read.
        </Notice>
      )}
      {damaged > 0 && (
        <Notice tone="bad">
          These totals are partial: {many(damaged, "journal is", "journals are")} damaged.{" "}
          <code>lawful replay --all</code> finds where.
        </Notice>
      )}
      {unpriced > 0 && (
        <Notice tone="warning">
          The cost of {many(unpriced, "request")} is unknown. For a model without a list price, set{" "}
          <code>prices</code>.
        </Notice>
      )}
      <div class="figures">
        {tiles.map(([name, value, caption]) => (
          <div key={name} class="card tile">
            <span class="label">{name}</span>
            <b>{value}</b>
            <span class="caption">{caption}</span>
          </div>
        ))}
      </div>
      <Card title="By day" name="by-day">
        {spent.length === 0 ? (
          <EmptyState icon="cost" title="No request in this period">
            Choose a longer one, or start a run.
          </EmptyState>
        ) : usdOf(spent) === 0 ? (
          // An empty chart would show unknown costs as zero.
          <Totals name="Day" groups={byDay} />
        ) : (
          <>
            <Chart report={report} models={byModel.map(([model]) => model)} />
            <Disclosure summary="As a table">{() => <Totals name="Day" groups={byDay} />}</Disclosure>
          </>
        )}
      </Card>
      <div class="outcome-split">
        {spent.length > 0 && (
          <Card title="By model" name="by-model">
            <Totals name="Model" groups={byModel} hasColours />
          </Card>
        )}
        <Budgets report={report} />
      </div>
    </>
  );
}

export function Spending({ query }: { query: string }) {
  const days = new URLSearchParams(query).get("days") ?? "30";
  const report = usePolled<SpendingReport>(`/console/spending?days=${encodeURIComponent(days)}`, {
    everyMs: (data) => (data?.unread ? 0 : 5000),
  });
  const periods = PERIODS.map((value) => ({ value, label: `${value} days` }));
  return (
    <Screen
      title="Spending"
      aside={
        <Choices
          name="Period"
          value={days}
          options={periods}
          onChange={(value) => navigate(`/spending?days=${value}`)}
        />
      }
    >
      <Loaded from={report} what="the spending">
        {(data) => <Figures report={data} />}
      </Loaded>
    </Screen>
  );
}
