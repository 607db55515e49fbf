// Fits an exported tree to this home. An export may come from anyone, so its settings are not the operator's.

import { isDeepStrictEqual } from "node:util";
import { configOf } from "../../../model/session/lookup.ts";
import type { Config } from "../../../model/session/schema/config.ts";
import type { Setup } from "../../../model/session/schema/facts.ts";
import type { ExportFile } from "../../adapters/export/export-file.ts";
import { checkedLayer, isLayer, type Layer } from "../../base/settings/check.ts";
import { homeLayer, mergeLayers } from "../../base/settings/layers.ts";
import { judgeLayer, limitsIn } from "../../base/settings/trust.ts";
import type { LoopDeps } from "../../core/loop.ts";
import type { Observation } from "../../core/observation.ts";
import type { Append } from "../../core/store.ts";
import type { WithTexts } from "../../core/texts.ts";
import { subagentNote } from "../../features/subagents/messages.ts";
import type { SubagentRecord } from "../../views/subagent-index.ts";
import type { Host } from "../deps.ts";
import { journalOnlyLoop } from "../journal-only-loop.ts";
import { setupFrom } from "../plan.ts";
import { type ParsedJournal, parseJournal } from "./parse.ts";

/** Where a session is to stand, whatever its journal says. */
interface Destination {
  name: string | null;
  /** Undefined keeps the one that it had. */
  cwd: string | undefined;
  origin: Config["origin"];
  /** The directory that its parent had. */
  copyOf?: string;
}

export interface LocalJournal extends Omit<ParsedJournal, "end"> {
  file: ExportFile;
  /** How many of the appends the export holds. */
  records: number;
  dropped: string[];
}

/** Its work so far was in a copy, and no copy travels. */
export function losesWorkspace({ hasCopy, info }: SubagentRecord): boolean {
  return hasCopy && info.status === "running";
}

function trustedSetup(
  setup: WithTexts<Setup>,
  cwd: string,
  operator: Layer,
): { setup: WithTexts<Setup>; dropped: string[] } {
  let settings: unknown;
  try {
    settings = JSON.parse(setup.settings);
  } catch {
    // checkedLayer says what is wrong with it.
  }
  const given = isLayer(settings) ? settings : null;
  const { layer, ignored: dropped } = judgeLayer("import", given ?? {}, operator);
  // A resume reads no settings file, so leaving a limit out would otherwise raise it to its default.
  const kept = mergeLayers(limitsIn(operator), checkedLayer(given && layer, "the export's settings"));
  // Its wrapper is a program that the export chose, and yet it must not go on unconfined.
  if (given?.transport) kept.transport = "bubblewrap";
  const system = setup.system
    .replace(`working directory is ${setup.cwd},`, () => `working directory is ${cwd},`)
    .replace(/\n\nCommands run in a sandbox, where that directory is .*/, "");
  return {
    setup: { model: setup.model, tools: setup.tools, cwd, system, settings: JSON.stringify(kept) },
    dropped,
  };
}

/** The chain cannot be edited, so each change is a further record, committed with the rest. */
async function recordChanges(
  host: Host,
  session: Omit<LoopDeps["session"], "epoch">,
  { end, appends }: ParsedJournal,
  changes: Observation[],
): Promise<void> {
  if (changes.length === 0) return;
  const collector = { commit: async (more: readonly Append[]) => void appends.push(...more) };
  const loop = journalOnlyLoop(host, collector, { ...session, epoch: 0 }, end);
  try {
    await loop.submit(() => ({ type: "open", rerunsJobs: true }));
    for (const change of changes) await loop.submit(change);
  } finally {
    // A stopped child leaves an alarm, which is for the next owner.
    loop.halt(null);
  }
}

/** The session of `file`, and then its descendants. */
export async function localizeTree(
  host: Host,
  file: ExportFile,
  placing: Destination,
): Promise<[LocalJournal, ...LocalJournal[]]> {
  const { sessionId: id } = file;
  const { name, origin, copyOf } = placing;
  const gathered = await parseJournal(file, name);
  const { setup: exported, members, debits } = gathered;
  const records = gathered.appends.length;
  const { setup, dropped } = trustedSetup(exported, placing.cwd ?? exported.cwd, homeLayer(host.home));
  if (copyOf !== undefined) setup.system = setup.system.replace(subagentNote(copyOf), subagentNote(null));
  const { origin: claimed, ...rest } = configOf(gathered.end.state);
  const config = { ...rest, ...(origin && { origin }) };

  const changes = members.filter(losesWorkspace).map(
    ({ info }): Observation =>
      () => ({ type: "dismiss", child_id: info.id }),
  );
  const isChanged = !isDeepStrictEqual(JSON.parse(setup.settings), JSON.parse(exported.settings));
  if (isChanged || setup.cwd !== exported.cwd || !isDeepStrictEqual(origin, claimed))
    changes.unshift((put) => ({ type: "configure", setup: setupFrom(setup, put), config }));
  await recordChanges(host, { id, name, cwd: setup.cwd }, gathered, changes);

  const appends = gathered.appends.map((append) => ({ ...append, spawnedBy: origin?.parent }));
  const descendants: LocalJournal[][] = [];
  const below = { parent: id, root: origin?.root ?? id, depth: (origin?.depth ?? 0) + 1 };
  for (const child of await file.children())
    descendants.push(
      await localizeTree(host, child, { name: null, cwd: setup.cwd, origin: below, copyOf: exported.cwd }),
    );
  return [{ file, appends, records, setup, dropped, members, debits }, ...descendants.flat()];
}
