// The list of runs. Its filters are in the address, so that going back keeps them.
import { useEffect, useState } from "preact/hooks";
import { grouped, many } from "../../../audit/explain/amounts.ts";
import { Link, navigate } from "../../../audit/page/browser/kit/address.tsx";
import { dollars } from "../../../audit/page/browser/kit/format.ts";
import { Card, EmptyState } from "../../../audit/page/browser/kit/parts.tsx";
import { SearchBox } from "../../../audit/page/browser/kit/search-box.tsx";
import { RUN_STATUSES, type RunList, type RunRow, type TextMatches } from "../data.ts";
import { usePolled } from "./api.ts";
import { Age, Choices, Command, Loaded, Screen, STATUSES, StatusBadge } from "./parts.tsx";

const TYPING_MS = 200;
const SHORTEST_SEARCHED = 3;
const AGES: [hours: string, name: string][] = [
  ["", "Any time"],
  ["1", "Last hour"],
  ["24", "Last 24 hours"],
  ["168", "Last 7 days"],
  ["720", "Last 30 days"],
];

function queryWith(query: string, changes: Record<string, string>): string {
  const all = Object.entries({ ...Object.fromEntries(new URLSearchParams(query)), offset: "", ...changes });
  return new URLSearchParams(all.filter(([, value]) => value !== "")).toString();
}

/** The value, once it has stopped changing. */
function useSettled(value: string): string {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), TYPING_MS);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

function moveFocus(event: KeyboardEvent): void {
  const step = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 }[event.key];
  if (step === undefined || event.ctrlKey || event.metaKey) return;
  const links = [...document.querySelectorAll(".runs a")] as HTMLElement[];
  event.preventDefault();
  links[links.indexOf(event.target as HTMLElement) + step]?.focus();
}

function Row({ run }: { run: RunRow }) {
  return (
    <tr>
      <td class="status">
        <StatusBadge status={run.status} />
      </td>
      <td class="task">
        <Link class="truncate" to={`/runs/${run.id}`} title={run.task ?? undefined}>
          {run.task ?? "No task yet"}
        </Link>
        <span class="faint truncate">
          {run.name ?? run.id.slice(0, 16)} · {run.cwd}
        </span>
      </td>
      <td class="model truncate faint">{run.model}</td>
      <td class="cost figure">
        {run.cost_usd === null ? <span class="faint">unknown</span> : dollars(run.cost_usd)}
      </td>
      <td class="age figure faint">
        <Age ts={run.updated_at} />
      </td>
    </tr>
  );
}

function Table({ list: { runs, offset, limit, total }, query }: { list: RunList; query: string }) {
  const step = (name: string, to: number) =>
    to < 0 || to >= total ? (
      <span class="button disabled">{name}</span>
    ) : (
      <Link class="button" to={`/runs?${queryWith(query, { offset: String(to) })}`}>
        {name}
      </Link>
    );
  useEffect(() => scrollTo(0, 0), [offset]);
  return (
    <>
      <div class="card">
        <table class="table runs" onKeyDown={moveFocus}>
          <thead>
            <tr>
              <th class="status">Status</th>
              <th>Task</th>
              <th class="model">Model</th>
              <th class="cost figure">Cost</th>
              <th class="age figure">Last active</th>
            </tr>
          </thead>
          <tbody>
            {runs.map((run) => (
              <Row key={run.id} run={run} />
            ))}
          </tbody>
        </table>
      </div>
      {total > limit && (
        <nav class="pager" aria-label="Pages">
          <span>
            Runs {grouped(offset + 1)} to {grouped(offset + runs.length)} of {grouped(total)}
          </span>
          {step("Newer", offset - limit)}
          {step("Older", offset + limit)}
        </nav>
      )}
    </>
  );
}

function Matches({ query }: { query: string }) {
  const found = usePolled<TextMatches>(`/console/search?${query}`, { everyMs: () => null });
  const { data, isStale } = found;
  const notes = data &&
    !isStale && [
      data.more
        ? `The first ${data.matches.length}; lawful search prints more`
        : many(data.matches.length, "match", "matches"),
      ...(data.damaged > 0 ? [`${many(data.damaged, "damaged journal")} searched only in part`] : []),
    ];
  return (
    <Card
      title="In messages, calls and results"
      name="matches"
      aside={<span class="faint">{notes ? notes.join("; ") : "Searching…"}</span>}
    >
      <Loaded from={found} what="the matches; the first search indexes every journal">
        {({ matches }) =>
          matches.length === 0 ? (
            <p class="item faint">No text holds this. Try a shorter one, or fewer filters.</p>
          ) : (
            matches.map(({ root, title, address, kind, text }, index) => (
              <Link key={index} class="item" to={`/runs/${root}${address}`}>
                <span class="item-head">
                  <span class="tag">{kind}</span>
                  <b class="truncate">{title}</b>
                </span>
                <code class="faint">{text}</code>
              </Link>
            ))
          )
        }
      </Loaded>
    </Card>
  );
}

function Nothing({ list, isSearched }: { list: RunList; isSearched: boolean }) {
  if (list.models.length === 0)
    return (
      <div class="card">
        <EmptyState icon="terminal" title="No runs yet">
          Start one in a project's directory, and it appears here.
          <Command text='lawful run "make the tests pass" --model anthropic/NAME' />
        </EmptyState>
      </div>
    );
  const clear = <Link to="/runs">Show all runs</Link>;
  if (isSearched) return <p class="faint">No run has this in its task, name or directory. {clear}</p>;
  return (
    <div class="card">
      <EmptyState icon="search" title="No run passes these filters">
        {clear}
      </EmptyState>
    </div>
  );
}

export function Runs({ query }: { query: string }) {
  const filter = new URLSearchParams(query);
  const [status, search] = [filter.get("status") ?? "", filter.get("search") ?? ""];
  const settled = useSettled(search.trim());
  const asked = queryWith(query, { search: settled, offset: filter.get("offset") ?? "" });
  const list = usePolled<RunList>(`/console/runs?${asked}`, { everyMs: () => 2000 });
  const set = (name: string, value: string): void =>
    navigate(`/runs?${queryWith(query, { [name]: value })}`, { isQuiet: name === "search" });
  const isSearched = settled.length >= SHORTEST_SEARCHED;

  const { counts = {}, models = [] } = list.data ?? {};
  const counted = (name: string, count = 0) => (
    <>
      {name} <span class="faint">{grouped(count)}</span>
    </>
  );
  const statuses = [
    {
      value: "",
      label: counted(
        "All",
        Object.values(counts).reduce((sum, count) => sum + count, 0),
      ),
    },
    ...RUN_STATUSES.filter((each) => counts[each] || each === status).map((each) => ({
      value: each,
      label: counted(STATUSES[each][0], counts[each]),
    })),
  ];
  const select = (name: string, label: string, options: [value: string, text: string][]) => (
    <select
      aria-label={label}
      value={filter.get(name) ?? ""}
      onChange={({ currentTarget }) => set(name, currentTarget.value)}
    >
      {options.map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
  return (
    <Screen
      title="Runs"
      aside={
        <SearchBox
          among="runs and their texts"
          query={search}
          onChange={(text) => set("search", text.slice(0, 256))}
          results=".runs a, .matches a"
        />
      }
    >
      {models.length > 0 && (
        <div class="filters">
          <Choices
            name="Status"
            value={status}
            options={statuses}
            onChange={(value) => set("status", value)}
          />
          {select("model", "Model", [
            ["", "Any model"],
            ...models.map((model): [string, string] => [model, model]),
          ])}
          {select("hours", "Last active", AGES)}
        </div>
      )}
      <Loaded from={list} what="the runs">
        {(data) =>
          data.total === 0 ? (
            <Nothing list={data} isSearched={isSearched} />
          ) : (
            <Table list={data} query={query} />
          )
        }
      </Loaded>
      {isSearched && <Matches query={queryWith(asked, {})} />}
    </Screen>
  );
}
