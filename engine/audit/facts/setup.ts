// A journaled setup, read back into what the engine had when it observed the facts that follow.

import * as z from "zod";
import type { Config } from "../../../model/session/schema/config.ts";
import type { SetupAndConfig } from "../../../model/session/schema/inputs.ts";
import { isTextTooDeep, NESTED_TOO_DEEP } from "../../base/nesting.ts";
import type { AnswerCheck } from "../../base/output-schema.ts";
import { holdsMask } from "../../base/secrets/secrets.ts";
import type { Layer } from "../../base/settings/check.ts";
import { type CommandPolicy, commandPolicyOf, textPolicyOf } from "../../base/settings/policy.ts";
import { Settings } from "../../base/settings/schema.ts";
import type { Toolbox } from "../../core/tool.ts";
import { openToolbox } from "../../session/toolbox.ts";
import type { TextOf } from "./mismatch.ts";

const Specs = z.array(
  z.object({ name: z.string(), parameters: z.looseObject({ properties: z.unknown().optional() }) }),
);
type Spec = z.infer<typeof Specs>[number];

export interface JournaledSetup {
  model: string;
  config: Config;
  /** As they were journaled, and with today's defaults. */
  given: Layer;
  settings: Settings;
  /** The settings that hold a mask, so that the engine read another value than the journal has. */
  masked: Record<"policy" | "outputSchema" | "verify", boolean>;
  policy: CommandPolicy;
  /** For the records of older rules. */
  textPolicy: CommandPolicy;
  toolNames: string[];
  /** Those of its tools that are the engine's own. A user's tool reads nothing in its arguments for the rules. */
  builtIn: Toolbox;
  checkAnswer: AnswerCheck | null;
}

export function jsonOf(text: string, what: string): unknown {
  if (isTextTooDeep(text)) throw new Error(`${what} are ${NESTED_TOO_DEEP}`);
  return JSON.parse(text);
}

/** A user's, a client's or a blueprint's tool may bear a built-in one's name. It does not have its arguments too. */
function builtInAmong(specs: Spec[], { tools }: Config, hasBlueprint: boolean): Toolbox {
  const toolbox = [...openToolbox([], tools)].filter(([name, { spec }]) => {
    const traits = tools.find((it) => it.name === name);
    if (traits === undefined || traits.byClient) return false;
    const shown = specs.find((it) => it.name === name)?.parameters.properties;
    if (shown === undefined || (name !== "dyn" && !hasBlueprint)) return true;
    const [known, journaled] = [spec.parameters.properties, shown].map((it) => Object.keys(Object(it)));
    return journaled?.length !== 0 && known?.slice(0, 2).every((key) => journaled?.includes(key));
  });
  return new Map(toolbox);
}

export async function readSetup({ setup, config }: SetupAndConfig, textOf: TextOf): Promise<JournaledSetup> {
  const given = jsonOf(textOf(setup.settings), "the settings") as Layer;
  const settings = Settings.parse(given);
  const specs = Specs.parse(jsonOf(textOf(setup.tools), "the tools"));
  const { outputSchema } = settings;
  const isMasked = (key: keyof Settings): boolean => holdsMask(JSON.stringify(settings[key]));
  return {
    model: setup.model,
    config,
    given,
    settings,
    masked: {
      policy: isMasked("policy"),
      outputSchema: isMasked("outputSchema"),
      verify: isMasked("verify"),
    },
    policy: await commandPolicyOf([settings.policy].flat()),
    textPolicy: textPolicyOf([settings.policy].flat()),
    toolNames: specs.map(({ name }) => name),
    builtIn: builtInAmong(specs, config, settings.blueprint !== null),
    checkAnswer: outputSchema && (await import("../../base/output-schema.ts")).answerCheckFor(outputSchema),
  };
}
