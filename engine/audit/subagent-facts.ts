// Compares a subagent's own journal with what its parent recorded of its start and of each report.

import { type Usage, usageSince } from "../../model/common/usage.ts";
import { NO_SPEND, type Spend, spendSince } from "../../model/limits/spend-limit.ts";
import type { Config } from "../../model/session/schema/config.ts";
import type { DataOf } from "../../model/session/schema/events.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import type { SubagentEnd } from "../../model/session/schema/subagents.ts";
import { finalStateOf } from "../../model/session/subagent-lookup.ts";
import { holdsMask } from "../base/secrets/secrets.ts";
import { Settings } from "../base/settings/schema.ts";
import type { ChainLink } from "../core/chain.ts";
import { checkEqual, type Mismatch } from "./facts/mismatch.ts";

/** What a parent had when it spawned a subagent. */
export interface SpawnContext {
  parentId: string;
  data: DataOf<"child.spawned">;
  config: Config | null;
  /** Its settings as JSON, unless the journal is redacted. */
  settings: string | undefined;
}

/** Unreadable settings have a finding of their own. */
function deniedCommandsIn(settings: string | undefined): string[] {
  try {
    const policy = Settings.shape.policy.parse(JSON.parse(settings ?? "{}").policy);
    return [policy].flat().flatMap(({ denyCommands }) => denyCommands);
  } catch {
    return [];
  }
}

export function checkSpawn({ parentId, data, config, settings }: SpawnContext, first: ChainLink): Mismatch[] {
  const { input } = first.record;
  if (input.type !== "create") return [];
  const at = (path: string) => ({ rule: "child", path, source: "its parent's journal" });
  const { root = parentId, depth = 0 } = config?.origin ?? {};
  const layers = (input.config.rules.policy ?? []).map((layer) => JSON.stringify(layer));
  const patterns = deniedCommandsIn(first.texts.get(input.setup.settings.$text));
  const lost = [
    ...(config?.rules.policy ?? []).filter((layer) => !layers.includes(JSON.stringify(layer))),
    ...deniedCommandsIn(settings).filter((pattern) => !patterns.includes(pattern)),
  ];
  // The subagent may know a secret that its parent did not, and mask more of the task.
  const prompt = input.message && first.texts.get(input.message.text.$text);
  const isAsGiven = prompt !== undefined && !holdsMask(prompt ?? "");
  return [
    ...checkEqual(at("config.origin"), input.config.origin, { parent: parentId, root, depth: depth + 1 }),
    ...(data.blueprint === undefined ? checkEqual(at("config.model"), input.config.model, data.model) : []),
    ...(isAsGiven ? checkEqual(at("message.text"), input.message?.text, data.prompt) : []),
    ...checkEqual(at("the policy that it inherited"), undefined, lost[0]),
  ];
}

export interface ReportedTotals {
  usage: Usage;
  spend: Spend;
}

/** `earlier` is the sum of its earlier reports, and `state` its own at the head that this one names. */
export function checkSubagentEnd(
  { standing, usage, spend }: SubagentEnd,
  earlier: ReportedTotals,
  state: SessionState,
): Mismatch[] {
  const at = (path: string) => ({ rule: "child", path: `child.${path}`, source: "its own journal" });
  return [
    ...checkEqual(at("usage"), usage, usageSince(earlier.usage, state.usage)),
    ...(spend === undefined
      ? []
      : checkEqual(at("spend"), spend, spendSince(earlier.spend, state.spent ?? NO_SPEND))),
    // One that crashed counts as failed, wherever its journal ends.
    ...(standing.turn === "failed" ? [] : checkEqual(at("standing"), standing, finalStateOf(state))),
  ];
}
