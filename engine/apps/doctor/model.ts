// Sends a model one request with a session's system prompt and tools. No tool runs, and nothing is stored.

import { randomUUID } from "node:crypto";
import { createEncoder } from "../../adapters/providers/renderer.ts";
import { Secrets } from "../../base/secrets/secrets.ts";
import type { Layer } from "../../base/settings/check.ts";
import { givenLayer, mergeLayers, resolveScriptPath, settingsOnDisk } from "../../base/settings/layers.ts";
import type { AttemptOutcome, RequestHead } from "../../core/provider.ts";
import { assemblePlan } from "../../session/assemble.ts";
import { limitsOfModel } from "../../session/model-limits.ts";
import type { Plan } from "../../session/plan.ts";
import { sessionSecrets } from "../../session/secrets.ts";
import { headOf } from "../../views/prompt/prompt.ts";
import { diagnose, PADDING_WORDS } from "./diagnosis.ts";
import { broken, brokenBy, type CheckResult } from "./result.ts";

export interface ModelChoice {
  model: string;
  settings: Layer;
}

/** Bounds the cost of a model that does not stop, and leaves room for thinking. */
const OUTPUT_LIMIT = 4096;

function probeText({ tools }: RequestHead): string {
  const tool = (tools.find(({ name }) => name === "list_directory") ?? tools[0])?.name;
  const task = tool === undefined ? "Say OK." : `Call the tool ${tool} once, with any valid arguments.`;
  // The id keeps the padding out of the cache, whose tokens some servers do not count.
  return [
    `This is connection test ${randomUUID()}. The next paragraph is padding that measures the context window.`,
    "one two three four five six ".repeat(PADDING_WORDS / 6).trim(),
    task,
  ].join("\n\n");
}

async function send({ providers, config }: Plan, head: RequestHead): Promise<AttemptOutcome> {
  const provider = providers.get(head.model);
  if (provider === undefined) throw new Error(`no provider was opened for ${head.model}`);
  const encoder = createEncoder(head);
  const request = encoder.head + encoder.append({ role: "user", text: probeText(head) }) + encoder.tail(null);
  const { firstTokenMs, streamGapMs, quietMs } = config.rules;
  return provider.send({
    body: [Buffer.from(request)],
    repliesSoFar: 0,
    guards: { firstTokenMs, streamGapMs, quietMs },
    signal: new AbortController().signal,
    onDelta: () => {},
  });
}

async function probe(plan: Plan, hide: (text: string) => string): Promise<CheckResult[]> {
  const usual = headOf(plan.setup);
  const head = { ...usual, maxOutputTokens: usual.maxOutputTokens ?? OUTPUT_LIMIT };
  let outcome = await send(plan, head);
  // A session continues without summaries too.
  if (outcome.kind === "failure" && outcome.blamed === "summaries")
    outcome = await send(plan, { ...head, summaries: false });
  return diagnose(head, outcome, hide);
}

/** As for a new session, but without its repairs after a crash and its memory stores, which write. */
async function planFor(
  choice: ModelChoice,
  home: string,
  cwd: string,
  env: NodeJS.ProcessEnv,
): Promise<Plan> {
  const model = resolveScriptPath(choice.model, cwd);
  const given = givenLayer(choice.settings);
  const limits = await limitsOfModel(model, mergeLayers(settingsOnDisk(home, cwd).layer, given), env);
  const chosen = mergeLayers(settingsOnDisk(home, cwd, limits).layer, given);
  return assemblePlan({ model, cwd, chosen, mounts: undefined, vault: new Map() }, {}, env, null);
}

export async function checkModel(
  choice: ModelChoice,
  home: string,
  cwd: string,
  env: NodeJS.ProcessEnv,
): Promise<CheckResult[]> {
  if (choice.model.startsWith("script/"))
    return [broken("a script has no server to call", "name a provider's model")];
  const secrets = new Secrets(env);
  const masked = (result: CheckResult): CheckResult => ({
    ...result,
    message: secrets.hide(result.message),
  });
  let plan: Plan | undefined;
  try {
    plan = await planFor(choice, home, cwd, env);
    sessionSecrets(plan, env, secrets);
    return (await probe(plan, secrets.hide)).map(masked);
  } catch (error) {
    return [masked(brokenBy(error, "correct that, and check again"))];
  } finally {
    for (const provider of plan?.providers.values() ?? []) provider.close();
  }
}
