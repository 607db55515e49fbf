// A blueprint is a named kind of subagent, with its own prompt, tools, model and round limit.
import * as z from "zod";
import { badInput, messageOf } from "../../../base/errors.ts";
import { specOf } from "../../../core/tool.ts";
import type { ToolDefinition } from "../../calls/define.ts";

/** Each is a tool that the blueprint defines, or the name of a built-in one. */
type ToolList = readonly (ToolDefinition | string)[];

/** Written as a method's type, so that blueprints of different configurations fit one list. */
type FromConfig<Config, Result> = { make(config: Config): Result }["make"];

export interface Blueprint<Schema extends z.ZodType = z.ZodType> {
  name: string;
  /** What it is for and when to pick it, for the model that may spawn it. */
  description: string;
  /** Its system prompt. A plain string is followed by the configuration, as JSON. */
  prompt: string | FromConfig<z.output<Schema>, string>;
  /** Its complete list of tools. Those that it defines are never shown to its parent. */
  tools: ToolList | FromConfig<z.output<Schema>, ToolList>;
  /** By default "inherit". Only a `default` model can be overridden, by the spawn or by the configuration. */
  model?: "inherit" | { fixed: string } | { default: string };
  maxRounds?: number;
  /** A zod schema of an object. Without one, it takes no configuration. */
  config?: Schema;
}

// A registered symbol, so that a blueprint made with another copy of this package is still recognised.
const BRAND = Symbol.for("lawful.blueprint");

function blueprintSchema(): z.ZodType {
  const isFunction = z.custom((value) => typeof value === "function");
  const model = z.string().regex(/^[a-z]+\/./);
  const strategies = [
    z.literal("inherit"),
    z.strictObject({ fixed: model }),
    z.strictObject({ default: model }),
  ];
  return z.strictObject({
    name: z.string().regex(/^[A-Za-z0-9_-]{1,64}$/, "must be 1 to 64 letters, digits, _ or -"),
    description: z.string(),
    prompt: z.union([z.string(), isFunction], "must be a string, or a function of the configuration"),
    tools: z.union([z.array(z.unknown()), isFunction], "must be a list, or a function of the configuration"),
    model: z
      .union(strategies, 'must be "inherit", {fixed: "PROVIDER/NAME"} or {default: "PROVIDER/NAME"}')
      .optional(),
    maxRounds: z.int().min(1).optional(),
    config: z
      .custom(
        (value) => typeof value === "object" && value !== null && "_zod" in value,
        "must be a zod 4 schema",
      )
      .optional(),
  });
}

/** Its configuration's JSON Schema, or null if it takes none. */
export function configSchemaOf({ name, config }: Blueprint): Record<string, unknown> | null {
  return config === undefined ? null : specOf(name, "", config).parameters;
}

export function checkBlueprint(blueprint: Blueprint): void {
  const refuse = (problem: string): Error =>
    badInput(`the blueprint ${JSON.stringify(blueprint?.name)} ${problem}`);
  const [issue] = blueprintSchema().safeParse(blueprint).error?.issues ?? [];
  if (issue !== undefined) throw refuse(`is not well defined: ${issue.path.join(".")} ${issue.message}`);

  let schema: Record<string, unknown> | null;
  try {
    schema = configSchemaOf(blueprint);
  } catch (error) {
    throw refuse(`has a config that JSON cannot carry (${messageOf(error)}); use JSON types`);
  }
  if (schema !== null && schema.type !== "object")
    throw refuse("needs an object as its config; use z.strictObject");
}

export function defineBlueprint<Schema extends z.ZodType>(blueprint: Blueprint<Schema>): Blueprint<Schema> {
  checkBlueprint(blueprint);
  return Object.defineProperty({ ...blueprint }, BRAND, { value: true });
}

export function isDefinedBlueprint(value: unknown): value is Blueprint {
  return typeof value === "object" && value !== null && BRAND in value;
}
