// All that the rules read of a session's settings. The journal holds it, so replay needs no settings file.
import * as z from "zod";
import { Confinement } from "../../permissions/sandbox.ts";
import { ToolTraits } from "./facts.ts";
import { ofAllTopics } from "./topics.ts";

export const RuleSettings = z.strictObject(ofAllTopics("settings"));
export type RuleSettings = z.infer<typeof RuleSettings>;

export const Config = z.strictObject({
  model: z.string(),
  rules: RuleSettings,
  tools: z.array(ToolTraits),
  sandbox: Confinement.optional(),
  ...ofAllTopics("config"),
});
export type Config = z.infer<typeof Config>;
