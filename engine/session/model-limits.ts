// The limits that a model has when no setting gives them, which a project's file may only lower.
import { capabilitiesOf } from "../adapters/providers/anthropic/capabilities.ts";
import type { Layer } from "../base/settings/check.ts";
import { providerFormatOf, splitModelName } from "../base/settings/providers.ts";
import { Settings } from "../base/settings/schema.ts";
import type { ModelLimits } from "../base/settings/trust.ts";
import { configFrom } from "./config.ts";

export async function limitsOfModel(
  model: string,
  chosen: Layer,
  env: NodeJS.ProcessEnv,
): Promise<ModelLimits> {
  const settings = Settings.parse({ providers: chosen.providers });
  const format = providerFormatOf(splitModelName(model).prefix, settings.providers);
  const isClaude = format === "anthropic" || format === "bedrock" || format === "vertex";
  const { compaction, rules } = await configFrom(model, settings, [], env);
  return {
    contextWindow: compaction?.windows[model],
    firstTokenMs: rules.firstTokenMs,
    // The other formats send no limit.
    ...(isClaude && { maxOutputTokens: capabilitiesOf(model).defaultMaxTokens }),
  };
}
