// Adapts an exported session and its subagents to this home.
// An export may come from anyone, so its settings are not the operator's.

import { isDeepStrictEqual } from "node:util";
import { importedTransport, type TransportKind } from "../../../model/permissions/setting-trust.ts";
import { configOf } from "../../../model/session/lookup.ts";
import type { Config } from "../../../model/session/schema/config.ts";
import type { SessionSetup } from "../../../model/session/schema/facts.ts";
import type { PolicyPast } from "../../../model/session/schema/policies.ts";
import type { ExportFile } from "../../adapters/export/export-file.ts";
import { PathMap } from "../../adapters/process/wrapped/path-map.ts";
import { checkedLayer, isLayer, type Layer } from "../../base/settings/check.ts";
import { homeLayer, mergeLayers } from "../../base/settings/layers.ts";
import { Wrapper } from "../../base/settings/transport.ts";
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
import { relocatePrompt } from "../system-prompt.ts";
import { type ParsedJournal, parseJournal } from "./parse.ts";

/** The session's name, directory and parent in this home, whatever its journal says. */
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
  /** What the policies remembered when it last looked. */
  past: PolicyPast | undefined;
}

/** A running subagent's work is in its private copy of the directory, which an export does not include. */
export function losesWorkspace({ hasCopy, info }: SubagentRecord): boolean {
  return hasCopy && info.status === "running";
}

function transportKindOf(transport: unknown): TransportKind {
  if (!transport) return "none";
  return transport === "bubblewrap" ? "bubblewrap" : "wrapper";
}

/** The working directory as the exported session's commands saw it. Null if its path map does not tell. */
function sandboxCwdOf(transport: unknown, cwd: string): string | null {
  if (transportKindOf(transport) !== "wrapper") return cwd;
  try {
    return new PathMap(Wrapper.parse(transport).pathMap).toSandbox(cwd);
  } catch {
    return null;
  }
}

function trustedSetup(
  setup: WithTexts<SessionSetup>,
  cwd: string,
  operator: Layer,
): { setup: WithTexts<SessionSetup>; dropped: string[] } {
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
  const transport = importedTransport(transportKindOf(given?.transport));
  if (transport !== "none") kept.transport = transport;
  const from = { cwd: setup.cwd, sandboxCwd: sandboxCwdOf(given?.transport, setup.cwd) };
  const system = relocatePrompt(setup.system, from, cwd);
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
    // Cancels the timer of a stopped subagent. The next owner sets it again.
    loop.halt(null);
  }
}

/** The session of `file`, and then its descendants. */
export async function localizeTree(
  host: Host,
  file: ExportFile,
  destination: Destination,
): Promise<[LocalJournal, ...LocalJournal[]]> {
  const { sessionId: id } = file;
  const { name, origin, copyOf } = destination;
  const parsed = await parseJournal(file, name);
  const { setup: exported, members, debits } = parsed;
  const records = parsed.appends.length;
  const { setup, dropped } = trustedSetup(exported, destination.cwd ?? exported.cwd, homeLayer(host.home));
  if (copyOf !== undefined) setup.system = setup.system.replace(subagentNote(copyOf), subagentNote(null));
  const { origin: claimed, ...rest } = configOf(parsed.end.state);
  const config = { ...rest, ...(origin && { origin }) };

  const changes = members.filter(losesWorkspace).map(
    ({ info }): Observation =>
      () => ({ type: "dismiss", child_id: info.id }),
  );
  const isChanged = !isDeepStrictEqual(JSON.parse(setup.settings), JSON.parse(exported.settings));
  if (isChanged || setup.cwd !== exported.cwd || !isDeepStrictEqual(origin, claimed))
    changes.unshift((put) => ({ type: "configure", setup: setupFrom(setup, put), config }));
  await recordChanges(host, { id, name, cwd: setup.cwd }, parsed, changes);

  const past =
    parsed.appends.findLast((append) => append.past?.next)?.past?.next ?? parsed.end.state.policyPast;
  const appends = parsed.appends.map((append) => ({ ...append, past: undefined, spawnedBy: origin?.parent }));
  const descendants: LocalJournal[][] = [];
  const below = { parent: id, root: origin?.root ?? id, depth: (origin?.depth ?? 0) + 1 };
  for (const child of await file.children())
    descendants.push(
      await localizeTree(host, child, { name: null, cwd: setup.cwd, origin: below, copyOf: exported.cwd }),
    );
  return [{ file, appends, records, setup, dropped, members, debits, past }, ...descendants.flat()];
}
