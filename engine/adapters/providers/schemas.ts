// Tool schemas as servers take them. Only what a model is shown changes: a tool still checks its own schema.

import type { ToolSpec } from "../../core/provider.ts";
import { asList, asText, type Fields, isFields } from "./fields.ts";

/** Keywords whose value is a map of schemas, and those whose value is a schema or a list of them. */
const SCHEMA_MAP_KEYWORDS = ["properties", "patternProperties", "$defs", "definitions"];
const SUBSCHEMA_KEYWORDS = ["items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not"];

/** Applies `change` to every schema in this one, the innermost first. */
function mapSchema(schema: Fields, change: (schema: Fields) => Fields): Fields {
  const inner = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(inner);
    return isFields(value) ? mapSchema(value, change) : value;
  };
  const entries = Object.entries(schema).map(([keyword, value]) => {
    if (!SCHEMA_MAP_KEYWORDS.includes(keyword) || !isFields(value))
      return [keyword, SUBSCHEMA_KEYWORDS.includes(keyword) ? inner(value) : value];
    return [keyword, Object.fromEntries(Object.entries(value).map(([name, each]) => [name, inner(each)]))];
  });
  return change(Object.fromEntries(entries));
}

function portable({ pattern: _pattern, propertyNames: _names, ...schema }: Fields): Fields {
  const { type, anyOf, ...rest } = schema;
  if (!Array.isArray(type) && anyOf === undefined) return schema;
  // An argument that may be null may be left out, which `required` says already.
  const choices = (Array.isArray(type) ? type.map((one) => ({ type: one })) : asList(anyOf))
    .filter(isFields)
    .filter((choice) => choice.type !== "null");
  return choices.length === 1 ? { ...choices[0], ...rest } : { anyOf: choices, ...rest };
}

/** For a built-in tool: no `pattern`, no `propertyNames` and no list of types, each of which some server refuses. */
export function portableSpec(spec: ToolSpec): ToolSpec {
  return { ...spec, parameters: mapSchema(spec.parameters, portable) };
}

/** llama.cpp refuses a grammar that repeats something about 2,000 times. */
const MAX_REPEATS = 1000;
const LENGTH_BOUNDS = ["minLength", "maxLength", "minItems", "maxItems"];

/**
 * llama.cpp compiles a pattern to a grammar, which has no place for one without anchors, for a lookaround, a long
 * repetition, a bare brace, or any escape but that of an operator outside a class.
 */
function fitsGrammar(pattern: string): boolean {
  const escapesInClass = /\[[^\]]*\\/.test(pattern);
  const rest = pattern.replace(/\\[$()*+.?[\]^{|}]|\{\d{1,3}(,\d{0,3})?\}/g, "_");
  return /^\^.*\$$/s.test(rest) && !escapesInClass && !/\(\?[=!<]|[\\{}]/.test(rest);
}

function describeConstraint(keyword: string, value: unknown): string | null {
  if (keyword === "pattern" && typeof value === "string" && !fitsGrammar(value))
    return `It must match /${value}/.`;
  if (keyword === "$ref" && value === "#") return "It has the same schema as the arguments as a whole.";
  const isLong = LENGTH_BOUNDS.includes(keyword) && typeof value === "number" && value > MAX_REPEATS;
  return isLong ? `Its ${keyword} is ${value}.` : null;
}

/** For any tool in Chat Completions: what a server could not compile to a grammar moves to the description. */
export function withConstraintsAsDescriptions(parameters: Fields): Fields {
  return mapSchema(parameters, (schema) => {
    const kept = { ...schema };
    for (const [keyword, value] of Object.entries(schema)) {
      const sentence = describeConstraint(keyword, value);
      if (sentence === null) continue;
      delete kept[keyword];
      kept.description = `${asText(kept.description)} ${sentence}`.trim();
    }
    if (!isFields(kept.properties)) return kept;
    // Both allow any value, but llama.cpp knows only the second.
    const properties = Object.entries(kept.properties).map(([name, each]) => [
      name,
      each === true ? {} : each,
    ]);
    return { ...kept, properties: Object.fromEntries(properties) };
  });
}
