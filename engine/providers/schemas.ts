// Tool schemas as servers take them. Only what a model is shown changes: a tool still checks its own schema.
import { asList, asText, type Fields, isFields } from "./fields.ts";
import type { ToolSpec } from "./types.ts";

/** The keywords that hold schemas by name, and those that hold one or a list. Any other holds data. */
const SCHEMA_TABLES = ["properties", "patternProperties", "$defs", "definitions"];
const SCHEMA_HOLDERS = ["items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not"];

/** Applies `change` to every schema in this one, the innermost first. */
function mapSchema(schema: Fields, change: (schema: Fields) => Fields): Fields {
  const inner = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(inner);
    return isFields(value) ? mapSchema(value, change) : value;
  };
  const entries = Object.entries(schema).map(([keyword, value]) => {
    if (!SCHEMA_TABLES.includes(keyword) || !isFields(value))
      return [keyword, SCHEMA_HOLDERS.includes(keyword) ? inner(value) : value];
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

/** llama.cpp compiles a pattern to a grammar, which has no place for one without anchors, or for a lookaround. */
function fitsGrammar(pattern: string): boolean {
  return /^\^.*\$$/s.test(pattern) && !/\(\?[=!<]|\\[bBdDsSwWpP1-9]/.test(pattern);
}

/** For any tool in Chat Completions: a pattern that a server could refuse moves to the description. */
export function withPatternsInWords(parameters: Fields): Fields {
  return mapSchema(parameters, (schema) => {
    const { pattern, ...rest } = schema;
    if (typeof pattern !== "string" || fitsGrammar(pattern)) return schema;
    return { ...rest, description: `${asText(rest.description)} It must match /${pattern}/.`.trim() };
  });
}
