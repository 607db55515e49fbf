// The `children` and `blueprint` settings.
import * as z from "zod";

export const SubagentSettings = z
  .strictObject({
    maxDepth: z.int().min(0).describe("a whole number; 0 allows no children").default(2),
    maxAtOnce: z.int().min(1).describe("a whole number above 0").default(32),
    stallMs: z.int().min(1).describe("a whole number of milliseconds above 0").default(600_000),
    models: z.array(z.string().min(1)).describe('a list of models, such as ["openai/NAME"]').default([]),
  })
  .describe("an object with maxDepth, maxAtOnce, stallMs and models");

export const BlueprintSetting = z
  .strictObject({
    name: z.string().describe("a blueprint's name, such as explorer").default(""),
    config: z.record(z.string(), z.unknown()).describe("an object").optional(),
  })
  .describe("an object with name and config");
export type BlueprintSetting = z.output<typeof BlueprintSetting>;
