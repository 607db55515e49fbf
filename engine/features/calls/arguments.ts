// A call's arguments against its tool's JSON Schema: which count as absent, and which the tool does not know.
import { clip } from "../../base/text.ts";
import type { Tool, ToolContext } from "../../core/tool.ts";

const NAMES_SHOWN = 10;
/** Bounds the parts of one schema that are followed, since references can form a cycle. */
const MAX_BRANCHES = 256;

type Json = Record<string, unknown>;

interface ParsedArguments {
  input: Json;
  /** Paths such as "edits.0.mode". They are still in `input`. */
  unknown: string[];
}

function isObject(value: unknown): value is Json {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : value === undefined ? [] : [value];
}

function own(object: unknown, key: string): unknown {
  return isObject(object) && Object.hasOwn(object, key) ? object[key] : undefined;
}

/** These schemas, and all that they refer to or combine. Null if some cannot be followed. */
function branchesOf(schemas: unknown[], root: Json): Json[] | null {
  const found = new Set(schemas.filter(isObject));
  for (const { $ref, anyOf, oneOf, allOf } of found) {
    if (typeof $ref === "string") {
      const [start, ...keys] = $ref.split("/");
      const target = keys.reduce<unknown>(own, root);
      if (start !== "#" || !isObject(target)) return null;
      found.add(target);
    }
    for (const branch of [anyOf, oneOf, allOf].flatMap(listOf).filter(isObject)) found.add(branch);
    if (found.size > MAX_BRANCHES) return null;
  }
  return [...found];
}

/** Models fill in the optional arguments that they do not need. A schema that asks for such a value gets it. */
function isFiller(value: unknown, branches: Json[]): boolean {
  const hasType = (branch: Json, type: string): boolean => listOf(branch.type).includes(type);
  if (branches.some((branch) => branch.const === value || listOf(branch.enum).includes(value))) return false;
  if (value === null) return !branches.some((branch) => hasType(branch, "null") || branch.nullable === true);
  if (typeof value !== "object") return value === "";
  if (Object.keys(value).length > 0) return false;
  const takesEmpty = (branch: Json): boolean =>
    Array.isArray(value)
      ? hasType(branch, "array") && !branch.minItems
      : hasType(branch, "object") && listOf(branch.required).length === 0;
  return branches.some((branch) => branch.type !== undefined) && !branches.some(takesEmpty);
}

function takesAnyName(branch: Json): boolean {
  return Boolean(branch.additionalProperties || branch.patternProperties || branch.unevaluatedProperties);
}

export function readArguments(root: Json, given: Json): ParsedArguments {
  const unknown: string[] = [];

  function read(value: unknown, schemas: unknown[], at: string): unknown {
    if (typeof value !== "object" || value === null) return value;
    const branches = branchesOf(schemas, root) ?? [];
    if (Array.isArray(value)) {
      const items = branches.map((branch) => (branch.prefixItems ? undefined : branch.items));
      return value.map((item, index) => read(item, items, `${at}${index}.`));
    }
    const lists = branches.map(({ properties }) => properties).filter(isObject);
    // A nested object with no listed property is free-form, and all that it holds is data.
    if (!lists.some((list) => at === "" || Object.keys(list).length > 0)) return value;

    const isOpen = branches.some(takesAnyName);
    const required = branches.flatMap((branch) => listOf(branch.required));
    const entries = Object.entries(value).flatMap(([key, part]) => {
      const declared = lists.flatMap((list) => own(list, key) ?? []);
      const isKnown = declared.length > 0 || required.includes(key);
      if (!isKnown && isOpen) return [[key, part]];
      if (!required.includes(key) && isFiller(part, branchesOf(declared, root) ?? [])) return [];
      if (!isKnown) unknown.push(at + key);
      return [[key, read(part, declared, `${at}${key}.`)]];
    });
    return Object.fromEntries(entries);
  }

  return { input: read(given, [root], "") as Json, unknown };
}

function describeUnknown(unknown: readonly string[], schema: Json): string {
  const named = unknown.slice(0, NAMES_SHOWN).map((name) => JSON.stringify(clip(name, 80)));
  if (unknown.length > named.length) named.push(`${unknown.length - named.length} more`);
  const known = (branchesOf([schema], schema) ?? []).flatMap(({ properties }) =>
    Object.keys(properties ?? {}),
  );
  const noun = unknown.length === 1 ? "argument" : "arguments";
  return `unknown ${noun} ${named.join(", ")}. The tool takes: ${[...new Set(known)].join(", ") || "nothing"}.`;
}

/** A tool that writes would do something other than what was meant, so it is refused an unknown argument. */
export function checkedArguments(
  { schema, readOnly }: { schema: Json; readOnly: boolean },
  given: Json,
  context: Pick<ToolContext, "diagnostic">,
): Json {
  const { input, unknown } = readArguments(schema, given);
  if (unknown.length === 0) return input;
  if (!readOnly) throw new Error(`Nothing was run: ${describeUnknown(unknown, schema)}`);
  context.diagnostic(`Ignored the ${describeUnknown(unknown, schema)}`);
  return input;
}

/** A client has been sent its call's arguments already, and checks them itself. */
export function withCheckedArguments(tool: Tool | undefined): Tool | undefined {
  if (tool === undefined || tool.traits.byClient) return tool;
  const declared = { schema: tool.spec.parameters, readOnly: tool.traits.readOnly };
  return {
    ...tool,
    run: async (given, context) =>
      tool.run(isObject(given) ? checkedArguments(declared, given, context) : given, context),
  };
}
