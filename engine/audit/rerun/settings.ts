// The settings and policies of a rerun: the operator's, then the recording's as far as they are trusted, then those
// that were given for it.
import type { PolicyObjects } from "../../../model/policies/definition.ts";
import { isolatedSubagentKeeps } from "../../../model/subagents/inheritance.ts";
import { badInput, messageOf } from "../../base/errors.ts";
import { realOrGiven, segmentsOf } from "../../base/real-path.ts";
import { checkedLayer, isLayer, type Layer } from "../../base/settings/check.ts";
import { valueAt, withoutKey } from "../../base/settings/keys.ts";
import { mergeLayers } from "../../base/settings/layers.ts";
import { judgeLayer } from "../../base/settings/trust.ts";
import { gatherPolicies, keptText, type PolicySet, readKept } from "../../features/policies/index.ts";
import type { RecordedSetup, Recording } from "./recording.ts";

export const PLAYED_MODEL = "script/rerun";
export const PLAYED_SUMMARIZER = "script/rerun-summaries";

/** A rerun calls no model, spends nothing and mounts no memory. */
const UNUSED = [
  "model",
  "providers",
  "fallbackModels",
  "prices",
  "budget",
  "budgetSubjects",
  "memories",
  "subjectMemories",
  "compaction.summarization.model",
];

/** Each could let a call act outside the directory. */
const REACHING_OUT = ["extensions", "mcpServers", "sandbox", "writableFolders"];

export interface SettingSources {
  recording: Recording;
  isOwn: boolean;
  isLive: boolean;
  /** The home's and the project's files. */
  onDisk: Layer;
  given: Layer;
  /** The recorded directories, unless the rerun is in one. */
  originals: string[];
  note(message: string): void;
}

export function settingsOf({ settings }: RecordedSetup): Layer {
  try {
    const layer: unknown = JSON.parse(settings);
    if (isLayer(layer)) return layer;
  } catch {
    // Reported below.
  }
  throw badInput("the recorded settings are malformed; export the session again");
}

export function checkGiven(given: Layer, isLive: boolean): void {
  const unused = UNUSED.find((key) => valueAt(given, key) !== undefined);
  if (unused !== undefined)
    throw badInput(`a rerun calls no model and mounts no memory, so ${unused} has no effect; leave it out`);
  if (isLive) return;
  const external = ["extensions", "mcpServers"].find((key) => key in given);
  if (external !== undefined)
    throw badInput(`${external} run outside the sandbox, so a rerun uses them only with --live`);
  if ((valueAt(given, "sandbox.network") ?? "none") !== "none")
    throw badInput("a rerun has no network, so that it repeats no push; give --live to open it");
}

function recordedLayer(setup: RecordedSetup, { isOwn, onDisk, given, note }: SettingSources): Layer {
  const recorded = UNUSED.reduce(withoutKey, settingsOf(setup));
  if (isOwn) return checkedLayer(recorded, "the recorded settings");
  const { layer, ignored } = judgeLayer("import", recorded, onDisk);
  // A blueprint only chooses among tools that the rerun has anyway.
  const blueprint = onDisk.blueprint ?? recorded.blueprint;
  const lost = ignored.filter((key) => key !== "blueprint" && valueAt(given, key) === undefined);
  if (lost.length > 0)
    note(`an export is not trusted with ${lost.join(", ")}; give with --set what the run needs of that`);
  return checkedLayer({ ...layer, ...(blueprint !== undefined && { blueprint }) }, "the export's settings");
}

/** The settings that make the recorded replies fit: their context window, and the models that their spawns name. */
function forPlaying({ tree }: Recording, layer: Layer): Layer {
  const configs = tree.flatMap(({ setups }) => setups.map(({ config }) => config));
  const windows = configs.flatMap(({ compaction }) => Object.values(compaction?.windows ?? {}));
  const free = { input: 0, output: 0 };
  return {
    prices: { [PLAYED_MODEL]: free, [PLAYED_SUMMARIZER]: free },
    children: { models: [...new Set(configs.map(({ model }) => model))] },
    ...(layer.compaction !== "off" && { compaction: { summarization: { model: PLAYED_SUMMARIZER } } }),
    ...(layer.contextWindow == null && windows.length > 0 && { contextWindow: Math.max(...windows) }),
  };
}

export function rerunSettings(setup: RecordedSetup, sources: SettingSources): Layer {
  const { recording, isLive, onDisk, given, originals } = sources;
  const merged = mergeLayers(UNUSED.reduce(withoutKey, onDisk), recordedLayer(setup, sources));
  // A user's wrapper is mapped to the recorded directory, and has whatever network it likes.
  let layer = isLayer(merged.transport) ? withoutKey(merged, "transport") : merged;
  if (!isLive) layer = { ...REACHING_OUT.reduce(withoutKey, layer), sandbox: { network: "none" } };
  else if (Array.isArray(layer.writableFolders)) {
    const real = (folder: string) => segmentsOf(realOrGiven(folder));
    const isApart = (folder: string): boolean =>
      originals.every((original) => isolatedSubagentKeeps(real(folder), real(original)));
    layer = { ...layer, writableFolders: layer.writableFolders.filter(isApart) };
  }
  layer = mergeLayers(layer, given);
  return mergeLayers(layer, forPlaying(recording, layer));
}

interface PolicySources {
  isOwn: boolean;
  homeFiles: string[];
  /** Each of these takes the place of the recorded policies of its name. */
  paths: string[];
  objects: PolicyObjects | undefined;
}

/** `earlier` stays at the start, since a session's policies only grow at their end. */
export async function rerunPolicies(
  { policies: recorded }: RecordedSetup,
  { isOwn, homeFiles, paths, objects }: PolicySources,
  earlier: PolicySet,
): Promise<PolicySet> {
  try {
    const common = { files: [], paths, objects, root: undefined };
    const given = await gatherPolicies({ ...common, kept: undefined, homeFiles: [] });
    const entries = (recorded === undefined ? [] : readKept(recorded).entries)
      .filter(({ name }) => !given.entries.some((entry) => entry.name === name))
      // The rerun is stored as one of this home's own sessions, whose policies' code may be run.
      .map((entry) => (isOwn ? entry : { ...entry, source: null }));
    const foreign = isOwn ? undefined : entries.find(({ lacksCode }) => lacksCode);
    if (foreign !== undefined)
      throw new Error(
        `the policy ${foreign.name} has functions, and the code in an export is never run; give its file with --laws`,
      );
    const kept = { source: keptText({ entries }), isTrusted: isOwn };
    const all = await gatherPolicies({ ...common, kept, homeFiles });
    const textOf = (entry: PolicySet["entries"][number]): string => keptText({ entries: [entry] });
    const known = new Set(earlier.entries.map(textOf));
    return { entries: [...earlier.entries, ...all.entries.filter((entry) => !known.has(textOf(entry)))] };
  } catch (error) {
    throw badInput(messageOf(error));
  }
}
