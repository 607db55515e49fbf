// Which of a session's tools the model is shown. One that is always refused only costs tokens and a wasted call.
import { isOffered } from "../../model/permissions/admission.ts";
import { admissionFacts } from "../../model/session/routes/refusals.ts";
import type { Config } from "../../model/session/schema/config.ts";
import type { Intent } from "../../model/session/schema/facts.ts";
import type { Settings } from "../base/settings/schema.ts";
import type { Toolbox, ToolInfo } from "../core/tool.ts";
import { jobs } from "../features/calls/jobs.ts";
import { dyn } from "../features/mcp/dyn.ts";
import { agents } from "../features/subagents/agents-tool.ts";
import { spawnAgent } from "../features/subagents/spawn-agent.ts";
import { webFetch } from "../features/web/web-fetch.ts";

const PLAIN_RUN = { kind: "run", narrowTo: null } as const;

/** For each tool, the call that a policy is least likely to refuse. */
const SAFEST_CALLS = new Map<ToolInfo | undefined, Intent>([
  [jobs, { kind: "jobs", action: "list", job: null }],
  [dyn, { ...PLAIN_RUN, target: null }],
  [spawnAgent, { ...PLAIN_RUN, children: "directs" }],
  [agents, { ...PLAIN_RUN, children: "awaits" }],
]);

/** The built-in tools that a setting other than the policy turns off. */
function turnedOff(config: Config, settings: Settings, earlier: Config | undefined): ToolInfo[] {
  const maySpawn = (config.origin?.depth ?? 0) < settings.children.maxDepth;
  const mayHaveSubagents = earlier !== undefined && (earlier.offered?.includes(agents.spec.name) ?? true);
  const blocksEveryUrl = [settings.network].flat().some(({ blocked }) => blocked.includes("*"));
  return [
    ...(maySpawn ? [] : [spawnAgent]),
    ...(maySpawn || mayHaveSubagents ? [] : [agents]),
    ...(blocksEveryUrl ? [webFetch] : []),
  ];
}

/** `earlier` is the Config of a stored session. */
export function offeredTools(
  config: Config,
  toolbox: Toolbox,
  settings: Settings,
  earlier?: Config,
): string[] {
  const off = turnedOff(config, settings, earlier);
  const offered = config.tools.filter((traits) => {
    const tool = toolbox.get(traits.name);
    const intent = SAFEST_CALLS.get(tool) ?? PLAIN_RUN;
    const [layers, { mayWrite }] = admissionFacts(config, traits, { name: traits.name, intent });
    return isOffered(layers, mayWrite) && !off.some((other) => other === tool);
  });
  return offered.map(({ name }) => name);
}
