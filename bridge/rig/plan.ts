// The tools and settings of a session on the rig.

import type { Reader } from "../../engine/loop/observations.ts";
import { answerCheckFor } from "../../engine/output-schema.ts";
import type { Provider } from "../../engine/providers/types.ts";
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

type RunOf = (tool: string) => Tool["run"];

/** Without `runOf`, its tools serve only to read replies. */
export function readerFor(settings: SettingsInput, runOf: RunOf = () => async () => null): Reader {
  const gated = GATED_TOOLS.map((traits): Tool => {
    const spec = { name: traits.name, description: "Waits to be told.", parameters: { type: "object" } };
    return { spec, traits, killWaitMs: NEVER_MS, command: bash.command, run: runOf(traits.name) };
  });
  const { policy, outputSchema } = Settings.parse(settings);
  return {
    toolbox: new Map([...gated, jobs].map((tool) => [tool.spec.name, tool])),
    policy: [policy].flat(),
    checkAnswer: outputSchema && answerCheckFor(outputSchema),
  };
}

export function planFor(cwd: string, settings: SettingsInput, provider: Provider, runOf: RunOf): Plan {
  const reader = readerFor(settings, runOf);
  const specs = JSON.stringify([...reader.toolbox.values()].map(({ spec }) => spec));
  return {
    ...reader,
    setup: { model: MODEL, cwd, system: "Work.", tools: specs, settings: JSON.stringify(settings) },
    config: configFor(settings),
    settings: Settings.parse(settings),
    providers: new Map([[MODEL, provider]]),
    mcp: { servers: [], vault: new Map() },
  };
}
