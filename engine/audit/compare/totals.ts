// One side of a comparison: what a run and its subagents did in all.
import type { Usage } from "../../../model/common/usage.ts";
import { addSpend, NO_SPEND } from "../../../model/limits/spend-limit.ts";
import { evolve, NEW_SESSION } from "../../../model/session/evolve.ts";
import { isOpen } from "../../../model/turn/turn.ts";
import { committedEventsOf } from "../../core/record.ts";
import { childrenById, type JournalSource } from "../../core/source.ts";
import { listedTotals, NO_TOTALS, totalsAfter } from "../../core/totals.ts";
import { type ChangedFile, listChangedFiles } from "../../views/changed-files.ts";
import { type Cost, costFrom } from "../../views/cost.ts";
import { type Lineage, lineageAfter } from "../../views/lineage.ts";
import { foldLatestTurn, NO_TURN, type RunResult, turnResult } from "../../views/result.ts";

export interface RunTotals extends Cost {
  session_id: string;
  name: string | null;
  model: string | null;
  /** Of its latest turn. */
  status: RunResult["status"] | "unfinished";
  reason?: string;
  calls: { all: number; failed: number; refused: number };
  /** Each path that a turn changed, with the first change of it unless the last deleted it. */
  changed_files: ChangedFile[];
  changed_files_partial: boolean;
  usage: Usage;
  /** The time that a process had it open. */
  duration_ms: number;
}

export interface ReadRun {
  source: JournalSource;
  totals: RunTotals;
  lineage: Lineage;
  lastSequence: number;
  /** In the order of their spawns. */
  subagents: ReadRun[];
}

function addChanges(all: Map<string, ChangedFile["change"]>, turn: ChangedFile[]): void {
  for (const { path, change } of turn) {
    const earlier = all.get(path);
    if (earlier === "added" && change === "deleted") all.delete(path);
    else if (earlier === "deleted" && change === "added") all.set(path, "modified");
    else if (earlier !== "added") all.set(path, change);
  }
}

export async function readRun(
  source: JournalSource,
): Promise<ReadRun & { spend: ReturnType<typeof listedTotals>["cost"] }> {
  let [state, turn, totals] = [NEW_SESSION, NO_TURN, NO_TOTALS];
  let [lineage, now, isPartial]: [Lineage, number, boolean] = [[], 0, false];
  const calls = { all: 0, failed: 0, refused: 0 };
  const changes = new Map<string, ChangedFile["change"]>();
  const spawned: string[] = [];
  const endTurn = (): void => {
    addChanges(changes, listChangedFiles(turn.changes));
    isPartial ||= turn.changes.isPartial;
  };

  for await (const { record, after, texts } of source.links()) {
    state = record.events.reduce(evolve, state);
    totals = totalsAfter(totals, record, texts);
    now = record.input.now;
    const events = committedEventsOf(record, after.sequence, texts);
    if (events.some(({ type }) => type === "turn.started")) endTurn();
    turn = foldLatestTurn(turn, events);
    for (const event of events) {
      const { type, data, sequence } = event;
      lineage = lineageAfter(lineage, event, sequence);
      if (type === "child.spawned") spawned.push(data.child_id);
      if (type !== "tool.completed") continue;
      calls.all += 1;
      if (data.status === "refused") calls.refused += 1;
      else if (data.success === false) calls.failed += 1;
    }
  }
  endTurn();

  const journals = await childrenById(source);
  const subagents = [];
  for (const child of spawned.flatMap((id) => journals.get(id) ?? [])) subagents.push(await readRun(child));
  const own = listedTotals(totals, state).cost;
  let [share, isKnown] = [NO_SPEND, own !== undefined];
  const priceSources = [...(own?.priceSources ?? [])];
  for (const subagent of subagents) {
    for (const key of ["all", "failed", "refused"] as const) calls[key] += subagent.totals.calls[key];
    share = addSpend(share, subagent.spend?.own ?? NO_SPEND);
    priceSources.push(...(subagent.spend?.priceSources ?? []));
    isKnown &&= subagent.spend !== undefined;
  }
  const spend = isKnown ? { own: addSpend(own?.own ?? NO_SPEND, share), priceSources } : undefined;
  const result = turnResult(turn, source.sessionId, "");
  const end = isOpen(state.phase) && result?.status !== "waiting" ? null : result;
  return {
    ...{ source, lineage, lastSequence: state.sequence, subagents, spend },
    totals: {
      session_id: source.sessionId,
      name: source.name,
      model: state.config?.model ?? null,
      status: end?.status ?? "unfinished",
      ...(end?.reason !== undefined && { reason: end.reason }),
      calls,
      changed_files: [...changes].map(([path, change]) => ({ path, change })),
      changed_files_partial: isPartial || end === null,
      usage: state.usage,
      ...costFrom(spend?.own, share, priceSources),
      duration_ms: Math.round(now),
    },
  };
}
