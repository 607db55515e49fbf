// The tools and settings of a session on the rig.

import { answerCheckFor } from "../../engine/base/output-schema.ts";
import { commandPolicyOf } from "../../engine/base/settings/policy.ts";
import { ruleSettings, Settings, type SettingsInput } from "../../engine/base/settings/schema.ts";
import type { Provider } from "../../engine/core/provider.ts";
import type { Tool } from "../../engine/core/tool.ts";
import { bash } from "../../engine/features/calls/bash.ts";
import { jobs } from "../../engine/features/calls/jobs.ts";
import { clientTool } from "../../engine/features/clients/feature.ts";
import { agents } from "../../engine/features/subagents/agents-tool.ts";
import { configFrom, modelsOf } from "../../engine/session/config.ts";
import type { Plan } from "../../engine/session/plan.ts";
import { planPolicies } from "../../engine/session/policies.ts";
import { anyOf, atLeast, happened, policy } from "../../laws/policy.ts";
import { command, tool as isTool } from "../../model/policies/atoms.ts";
import type { Intent, ToolTraits } from "../../model/session/schema/facts.ts";
import { EFFECT_POLICIES } from "./policy-effects.ts";

/** It only picks the encoder. No connection is ever made. */
const MODEL = "compat/bridge";

const GATED_TOOLS: readonly ToolTraits[] = [
  bash.traits,
  { ...bash.traits, name: "deploy" },
  { ...bash.traits, name: "search", replay: "safe", readOnly: true },
  { ...bash.traits, name: "edit", detaches: false },
  { ...bash.traits, name: "cell", takesKernel: true },
];
const ASK = clientTool({ name: "ask", description: "", parameters: {} }).traits;
const WAITING_TOOLS: readonly ToolTraits[] = [ASK, agents.traits, { ...bash.traits, name: "remote" }];
const INTENTS: Record<string, Intent> = {
  agents: { kind: "run", narrowTo: null, children: "awaits" },
  remote: { kind: "run", narrowTo: null, bounded: true },
};

/**
 * With `longRun`, the rules of long runs are on, as in a real session. Without it they stay out of sight. With
 * `client`, it has the tools that wait: `ask` for a client, `agents` for subagents and `remote` for a Python function.
 * With `asks`, a policy asks a person about each call of ASKED_TOOLS. With `effects`, policies judge programs and writes.
 * With `denies`, a policy allows one `deploy`, and another refuses `post` after an `edit`.
 */
export type RigSettings = SettingsInput & {
  longRun?: true;
  client?: true;
  asks?: true;
  effects?: true;
  denies?: true;
};

export const ASKED_TOOLS = ["deploy", "search"];
const ASKING = { asks: policy({ says: "ask", ask: anyOf(...ASKED_TOOLS.map((name) => isTool(name))) }) };
const DENYING = {
  once: policy({ says: "once", deny: isTool("deploy"), when: atLeast(1, isTool("deploy")) }),
  quiet: policy({ says: "quiet", deny: command("post"), when: happened(isTool("edit")) }),
};

/** Work is never left behind by a real timer, since only the rig says when it ends. */
const NEVER_MS = 2 ** 31 - 1;

type RunOf = (tool: string) => Tool["run"];

/** Without `provider` and `runOf`, it serves only to decide. */
export async function planFor(
  cwd: string,
  { longRun, client, asks, effects, denies, ...chosen }: RigSettings,
  provider?: Provider,
  runOf: RunOf = () => async () => null,
): Promise<Plan> {
  const gated = [...GATED_TOOLS, ...(client ? WAITING_TOOLS : [])].map((traits): Tool => {
    const spec = { name: traits.name, description: "Waits to be told.", parameters: { type: "object" } };
    return {
      spec,
      traits,
      killWaitMs: NEVER_MS,
      command: bash.command,
      intent: () => INTENTS[traits.name] ?? null,
      run: runOf(traits.name),
    };
  });
  const tools = [...gated, jobs];
  const [specs, traits] = [tools.map((tool) => tool.spec), tools.map((tool) => tool.traits)];
  const given = { checkpoints: false, ...chosen };
  const settings = Settings.parse(given);
  const { models: _, ...children } = settings.children;
  const plain = { model: MODEL, rules: ruleSettings(settings, MODEL), tools: traits };
  const policies = await planPolicies(
    {},
    {
      laws: [],
      objects: (effects && EFFECT_POLICIES) || (asks && ASKING) || (denies && DENYING),
      cwd,
      env: { HOME: cwd },
      settings,
    },
  );
  return {
    policies,
    setup: {
      model: MODEL,
      cwd,
      system: "Work.",
      tools: JSON.stringify(specs),
      settings: JSON.stringify(given),
    },
    config: {
      ...(longRun ? await configFrom(MODEL, settings, traits) : plain),
      ...(chosen.children && { children }),
      ...(policies && { policies: policies.config }),
    },
    settings,
    toolbox: new Map(tools.map((tool) => [tool.spec.name, tool])),
    policy: await commandPolicyOf([settings.policy].flat()),
    checkAnswer: settings.outputSchema && answerCheckFor(settings.outputSchema),
    providers: new Map(provider ? modelsOf(MODEL, settings).map((model) => [model, provider]) : []),
    mcp: { servers: [], vault: new Map() },
    project: { root: cwd, folders: [cwd], directory: cwd },
    skills: [],
    supplies: { given: { tools: [], blueprints: [] }, registry: new Map() },
  };
}
