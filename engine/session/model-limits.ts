// The limits that a model has when no setting gives them, which a project's file may only lower.
import { capabilitiesOf } from "../providers/anthropic/capabilities.ts";
import { Settings } from "../settings/schema.ts";
import type { ModelLimits } from "../settings/trust.ts";
import { configFrom } from "./config.ts";

export async function limitsOfModel(model: string): Promise<ModelLimits> {
  const { compaction, rules } = await configFrom(model, Settings.parse({}), []);
  return {
    contextWindow: compaction?.windows[model],
    firstTokenMs: rules.firstTokenMs,
    // The other formats send no limit.
    ...(model.startsWith("anthropic/") && { maxOutputTokens: capabilitiesOf(model).defaultMaxTokens }),
  };
}
