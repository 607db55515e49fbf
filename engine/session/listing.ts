// Lists the stored sessions, from their rows alone.
import path from "node:path";
import { addSpend, NO_SPEND, type Spend } from "../../model/limits/spend-limit.ts";
import { badInput } from "../base/errors.ts";
import { checkOptionNames } from "../base/options.ts";
import type { PriceSource } from "../base/price-source.ts";
import type { SessionRow } from "../core/store.ts";
import { type Cost, costFrom, UNKNOWN_COST } from "../views/cost.ts";

export interface SessionFilter {
  /** Any of these. */
  status?: readonly string[] | undefined;
  /** Only sessions that were active at or after this time. */
  since?: Date | undefined;
  /** Only sessions that work in this directory or below it. */
  cwd?: string | undefined;
  /** A part of the model's name. */
  model?: string | undefined;
}

export function checkFilter(filter: SessionFilter, statuses: readonly string[]): void {
  checkOptionNames("the filter", filter, ["status", "since", "cwd", "model"]);
  const { status = [], since = new Date(), cwd = "", model = "" } = filter;
  if (!Array.isArray(status) || !(since instanceof Date) || Number.isNaN(since.getTime()))
    throw badInput("a filter's status must be a list, and its since a Date");
  if (typeof cwd !== "string" || typeof model !== "string")
    throw badInput("a filter's cwd and model must be strings");
  const unknown = status.find((each) => !statuses.includes(each));
  if (unknown !== undefined)
    throw badInput(`no session has the status ${JSON.stringify(unknown)}; use ${statuses.join(", ")}`);
}

/** The status is left to the caller, since it may need the session's lock. */
export function rowsMatching(rows: SessionRow[], { since, cwd, model }: SessionFilter): SessionRow[] {
  const earliest = since?.toISOString() ?? "";
  const folder = cwd === undefined ? "" : path.join(path.resolve(cwd), path.sep);
  return rows.filter(
    (row) =>
      row.updatedAt >= earliest && (row.cwd + path.sep).startsWith(folder) && row.model.includes(model ?? ""),
  );
}

/** Gives the cost of a session with all its subagents, running or not. `rows` must hold them. */
export function treeCosts(rows: readonly SessionRow[]): (row: SessionRow) => Cost {
  const children = new Map<string, SessionRow[]>();
  for (const row of rows) {
    if (row.parentId === null) continue;
    if (!children.has(row.parentId)) children.set(row.parentId, []);
    children.get(row.parentId)?.push(row);
  }
  return (root) => {
    let subagents: Spend = NO_SPEND;
    const sources: PriceSource[] = [];
    const tree = new Set([root]);
    for (const row of tree) {
      const cost = row.gist?.cost;
      if (cost === undefined) return UNKNOWN_COST;
      if (row !== root) subagents = addSpend(subagents, cost.own);
      sources.push(...cost.priceSources);
      for (const child of children.get(row.id) ?? []) tree.add(child);
    }
    return costFrom(addSpend(root.gist?.cost?.own ?? NO_SPEND, subagents), subagents, sources);
  };
}
