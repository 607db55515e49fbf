// The list of runs, the search of their texts, and one run. A run is a session with its subagents.
import { hash } from "node:crypto";
import * as z from "zod";
import { storedSource } from "../../core/source.ts";
import type { SessionRow, Store } from "../../core/store.ts";
import type { SessionInfo } from "../../session/engine.ts";
import { withOverridesShown } from "../../views/hidden-characters.ts";
import { queryCount } from "../server/api.ts";
import type { ServerDeps } from "../server/deps.ts";
import { matchesSearch } from "../server/lists.ts";
import { yieldingStore } from "../server/yielding-store.ts";
import { RUN_STATUSES, type RunList, type RunState, type TextMatches } from "./data.ts";

const RUNS_A_PAGE = 50;
const MAX_MATCHES = 50;
const HOUR_MS = 3_600_000;

export const RunFilter = z.object({
  status: z.enum(RUN_STATUSES).optional(),
  model: z.string().max(256).optional(),
  hours: queryCount(1, 100_000),
  search: z.string().max(256).optional(),
  offset: queryCount(0),
});
type RunFilter = z.infer<typeof RunFilter>;

function sinceOf({ engine }: ServerDeps, { hours }: RunFilter): Date | undefined {
  return hours === undefined ? undefined : new Date(engine.host.clock.wall().getTime() - hours * HOUR_MS);
}

export function titleOf({ id, name, gist }: SessionRow): string {
  return withOverridesShown(name ?? gist?.task ?? id);
}

/** Gives the sessions that have no parent here. It reads no journal, and their rows only when one has changed. */
export function rootReader({ engine, store }: ServerDeps): () => Promise<SessionInfo[]> {
  let known: { version: string; roots: SessionInfo[] } | undefined;
  return async () => {
    const version = await store.sessionsVersion();
    if (version !== known?.version) {
      const sessions = await engine.sessions();
      const ids = new Set(sessions.map(({ id }) => id));
      const roots = sessions.filter(({ parent_id }) => parent_id === undefined || !ids.has(parent_id));
      known = { version, roots };
      return roots;
    }
    const { roots } = known;
    // An owner can die without a change to any row.
    for (const root of roots)
      if (root.status === "running" || root.status === "interrupted")
        root.status = (await store.isOwned(root.id)) ? "running" : "interrupted";
    return roots;
  };
}

export function listRuns(deps: ServerDeps, roots: readonly SessionInfo[], filter: RunFilter): RunList {
  const earliest = sinceOf(deps, filter)?.toISOString() ?? "";
  const passes = ({ id, name, task, cwd, model, updated_at }: SessionInfo): boolean =>
    updated_at >= earliest &&
    model === (filter.model ?? model) &&
    (!filter.search || matchesSearch([id, name, task, cwd], filter.search));
  const found = roots.filter(passes);
  const counts: RunList["counts"] = {};
  for (const { status } of found) counts[status] = (counts[status] ?? 0) + 1;

  const wanted = found.filter(({ status }) => status === (filter.status ?? status));
  const lastPage = Math.floor(Math.max(0, wanted.length - 1) / RUNS_A_PAGE) * RUNS_A_PAGE;
  const offset = Math.min(filter.offset ?? 0, lastPage);
  return {
    runs: wanted
      .slice(offset, offset + RUNS_A_PAGE)
      .map((run) => ({ ...run, task: run.task && withOverridesShown(run.task) })),
    ...{ offset, limit: RUNS_A_PAGE, total: wanted.length, counts },
    models: [...new Set(roots.map(({ model }) => model))].sort(),
  };
}

async function rootOf(store: Store, id: string): Promise<SessionRow | undefined> {
  const [row] = await store.find(id);
  return row?.parentId ? ((await rootOf(store, row.parentId)) ?? row) : row;
}

export async function searchRuns(deps: ServerDeps, filter: RunFilter): Promise<TextMatches> {
  const { search = "", status, model } = filter;
  const options = { status: status && [status], model, since: sinceOf(deps, filter), limit: MAX_MATCHES };
  const found = await deps.engine.search(search, options);
  const matches: TextMatches["matches"] = [];
  for (const { session_id: id, sequence, kind, text } of found.matches) {
    const root = await rootOf(deps.store, id);
    if (root === undefined) continue;
    const address = `/timeline/${root.id === id ? "" : `${id}/`}${sequence}`;
    matches.push({ root: root.id, title: titleOf(root), address, kind, text: withOverridesShown(text) });
  }
  return { matches, more: found.more, damaged: found.damaged.length };
}

async function versionOf(store: Store, root: SessionRow, status: string): Promise<string> {
  const tree = [root];
  for (const { id } of tree) tree.push(...(await store.children(id)));
  return hash("sha256", [status, ...tree.map(({ head }) => head.hash)].join()).slice(0, 32);
}

/** A run is audited once it has stopped, since its journals move while they are read. */
export async function readRun(
  { engine, store }: ServerDeps,
  row: SessionRow,
  known: string | undefined,
  signal: AbortSignal,
): Promise<RunState> {
  const status = await engine.statusOf(store, row);
  const state = {
    version: await versionOf(store, row, status),
    status,
    parentId: row.parentId,
    waiting: (await store.approvals.waiting(engine.host.clock.wall().getTime(), row.id)).length,
    unread: (await store.inbox(row.id)).map(({ text }) => withOverridesShown(text)),
  };
  if (state.version === known) return state;

  const [{ buildReport }, { auditJournal }] = await Promise.all([
    import("../../audit/page/build-report.ts"),
    import("../../audit/replay.ts"),
  ]);
  const source = storedSource(yieldingStore(store, signal), row);
  const isRunning = status === "running";
  const audit = isRunning ? undefined : await auditJournal(source);
  return { ...state, report: await buildReport(source, { host: engine.host, audit, isRunning }) };
}
