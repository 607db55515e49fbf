// The `compaction` setting.
import * as z from "zod";
import { MAX_COUNT } from "../../../model/common/count.ts";
import type { Compaction } from "../../../model/session/schema/compaction.ts";

const amount = z.int().min(0).describe("a whole number");

const Summarization = z.strictObject({
  model: z.string().min(1).describe("a model, such as anthropic/NAME").nullable().default(null),
  preserve: z
    .array(z.string())
    .describe("a list of what a summary must keep")
    .default(["decisions", "files modified", "errors", "the current plan"]),
  instructions: z.string().describe("a text").nullable().default(null),
});
export type Summarization = z.output<typeof Summarization>;

export const CompactionSettings = z.strictObject({
  strategy: z
    .enum(["auto", "observation_masking", "summarization"])
    .describe('"auto", "observation_masking" or "summarization"')
    .default("auto"),
  budgetPercent: z.int().min(1).max(100).describe("a whole number from 1 to 100").default(85),
  proactive: z.boolean().describe("true or false").default(true),
  observationMasking: z
    .strictObject({
      summaryFormat: z
        .enum(["one_line", "head_tail"])
        .describe('"one_line" or "head_tail"')
        .default("one_line"),
      keepRecentToolOutputs: amount.nullable().default(null),
    })
    .describe("an object with summaryFormat and keepRecentToolOutputs")
    .prefault({}),
  memoryTiers: z
    .strictObject({ hotMessages: amount.default(20), warmMessages: amount.default(100) })
    .describe("an object with hotMessages and warmMessages")
    .prefault({}),
  summarization: Summarization.describe("an object with model, preserve and instructions").prefault({}),
});
export type CompactionSettings = z.output<typeof CompactionSettings>;

export function compactionRules(settings: CompactionSettings, windows: Compaction["windows"]): Compaction {
  const { strategy, observationMasking, memoryTiers } = settings;
  const outputs = observationMasking.keepRecentToolOutputs;
  return {
    percent: settings.budgetPercent,
    proactive: settings.proactive,
    tiers: {
      masks: strategy !== "summarization",
      // A call and its result are two messages, so the outputs that are asked for fit the tier.
      hotMessages: Math.max(memoryTiers.hotMessages, Math.min(2 * (outputs ?? 0), MAX_COUNT)),
      hotOutputs: outputs ?? MAX_COUNT,
      warmMessages: memoryTiers.warmMessages,
    },
    mask: observationMasking.summaryFormat,
    summarizes: strategy !== "observation_masking",
    summarizer: settings.summarization.model,
    windows,
  };
}
