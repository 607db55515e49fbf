// The tools and settings of a session on the rig.
import type { Plan } from "../../engine/session/plan.ts";
import { ruleSettings, Settings, type SettingsInput } from "../../engine/settings/schema.ts";
import { bash } from "../../engine/tools/bash.ts";
import { jobs } from "../../engine/tools/jobs.ts";
import type { Tool } from "../../engine/tools/tool.ts";
import type { Config, ToolTraits } from "../../model/session/facts.ts";

/** It only picks the encoder. No connection is ever made. */
const MODEL = "compat/bridge";

const GATED_TOOLS: readonly ToolTraits[] = [
  bash.traits,
  { ...bash.traits, name: "deploy" },
  { ...bash.traits, name: "search", replay: "safe", readOnly: true },
  { ...bash.traits, name: "edit", detaches: false },
];

export function configFor(settings: SettingsInput): Config {
  const rules = ruleSettings(Settings.parse(settings), MODEL);
  return { model: MODEL, rules, tools: [...GATED_TOOLS, jobs.traits] };
}

/** Work is never left behind by a real timer, since only the rig says when it ends. */
const NEVER_MS = 2 ** 31 - 1;

export function planFor(
  cwd: string,
  settings: SettingsInput,
  provider: Plan["provider"],
  runOf: (tool: string) => Tool["run"],
): Plan {
  const gated = GATED_TOOLS.map((traits): Tool => {
    const spec = { name: traits.name, description: "Waits to be told.", parameters: { type: "object" } };
    return { spec, traits, killWaitMs: NEVER_MS, run: runOf(traits.name) };
  });
  const tools = [...gated, jobs];
  const specs = JSON.stringify(tools.map(({ spec }) => spec));
  return {
    setup: { model: MODEL, cwd, system: "Work.", tools: specs, settings: JSON.stringify(settings) },
    config: configFor(settings),
    settings: Settings.parse(settings),
    toolbox: new Map(tools.map((tool) => [tool.spec.name, tool])),
    policy: [Settings.parse(settings).policy].flat(),
    checkAnswer: null,
    provider,
  };
}
