// The `providers` setting. Any value in it may be a secret, so no message here quotes one.
import { closest } from "fastest-levenshtein";
import * as z from "zod";
import { clip } from "../text.ts";

const text = z.string().refine((value) => value.trim() !== "" && !value.includes("\0"));
export const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
export const PROVIDER_NAME = /^[A-Za-z0-9][\w-]{0,63}$/;

/** Each is optional, since a layer may give one part, and a built-in provider has the rest. */
export const ProviderEntry = z.strictObject({
  format: z
    .enum(["anthropic", "openai", "compat", "bedrock", "vertex"])
    .optional()
    .describe('"anthropic", "openai", "compat", "bedrock" or "vertex"'),
  baseUrl: text.optional().describe("an http or https URL"),
  keyEnv: z
    .string()
    .regex(/^[A-Za-z_]\w*$/)
    .nullable()
    .optional()
    .describe("the name of the variable that holds the key, and not the key itself"),
  keyCommand: text.nullable().optional().describe("a command that prints the key"),
  keyHeader: z.string().regex(HEADER_NAME).optional().describe('the name of a header, such as "api-key"'),
  headers: z
    .record(z.string().regex(HEADER_NAME), z.string())
    .optional()
    .describe('an object of header names and strings, such as {"x-team": "blue"}'),
});
export type ProviderEntry = z.infer<typeof ProviderEntry>;
export type ProviderFormat = NonNullable<ProviderEntry["format"]>;

export const Providers = z.record(z.string(), ProviderEntry);
export type Providers = z.infer<typeof Providers>;

function entryProblem(name: string, entry: unknown): string | null {
  if (name === "script") return 'the name "script" in providers is reserved; choose another';
  if (!PROVIDER_NAME.test(name))
    return "a name in providers has 1 to 64 letters, digits, hyphens and underscores; rename it";
  const issue = ProviderEntry.safeParse(entry).error?.issues[0];
  if (issue === undefined) return null;
  if (issue.code === "unrecognized_keys") {
    const key = clip(issue.keys[0] ?? "", 40);
    const nearest = /^(api_?)?key$|token/i.test(key)
      ? "keyEnv"
      : closest(key, Object.keys(ProviderEntry.shape));
    return `providers.${name} has no setting ${JSON.stringify(key)}; the nearest is "${nearest}"`;
  }
  const key = issue.path[0] as keyof ProviderEntry | undefined;
  return key === undefined
    ? `providers.${name} must be an object with format and baseUrl`
    : `providers.${name}.${key} must be ${ProviderEntry.shape[key].description}`;
}

/** What is wrong with one layer's `providers`, or null. */
export function providersProblem(value: unknown): string | null {
  if (value === undefined) return null;
  if (typeof value !== "object" || value === null || Array.isArray(value))
    return 'providers must be an object, such as {"local": {"format": "compat", "baseUrl": "http://localhost:8080/v1"}}';
  const problems = Object.entries(value).map(([name, entry]) => entryProblem(name, entry));
  return problems.find((problem) => problem !== null) ?? null;
}

export interface ParsedModelName {
  /** A provider's name, or "script". */
  prefix: string;
  /** All that follows the first slash, which may hold more slashes. */
  name: string;
}

export function splitModelName(model: string): ParsedModelName {
  const slash = model.indexOf("/");
  return { prefix: model.slice(0, Math.max(slash, 0)), name: model.slice(slash + 1) };
}

/** The format that each built-in provider speaks. */
export const FORMAT_OF = {
  anthropic: "anthropic",
  openai: "openai",
  compat: "compat",
  openrouter: "compat",
  ollama: "compat",
  gemini: "compat",
  azure: "openai",
  bedrock: "bedrock",
  vertex: "vertex",
} as const satisfies Record<string, ProviderFormat>;

const BUILT_IN_FORMATS = new Map<string, ProviderFormat>(Object.entries(FORMAT_OF));

/** The variables that hold the keys of the two main providers. */
export const KEY_VARIABLES: readonly string[] = [
  "ANTHROPIC_API_KEY",
  "OPENAI_API_KEY",
  "ANTHROPIC_AUTH_TOKEN",
  "ANTHROPIC_CUSTOM_HEADERS",
];

export function providerEntryOf(name: string, providers: Providers): ProviderEntry {
  return (Object.hasOwn(providers, name) && providers[name]) || {};
}

/** Undefined if there is no such provider. */
export function providerFormatOf(name: string, providers: Providers): ProviderFormat | undefined {
  return providerEntryOf(name, providers).format ?? BUILT_IN_FORMATS.get(name);
}
