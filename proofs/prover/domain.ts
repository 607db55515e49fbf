// What a zod schema allows, in a form from which values can be made for the solver and for tests.
import type * as z from "zod";
import type { Range } from "./smt/terms.ts";

export type Literal = string | number | bigint | boolean | null | undefined;

export type Domain =
  | { kind: "literal"; value: Literal }
  | { kind: "integer" | "bigint"; range: Range }
  | { kind: "float"; min: number; max: number }
  | { kind: "string" }
  | { kind: "union"; options: Domain[] }
  | { kind: "object"; fields: Record<string, Domain>; optional: string[] }
  | { kind: "tuple"; items: Domain[] }
  | { kind: "list"; item: Domain; min: number; max: number };

export const MAX_SAFE = BigInt(Number.MAX_SAFE_INTEGER);
const MAX_LIST_LENGTH = 2 ** 32 - 1;

const FORMATS: Record<string, Range> = {
  safeint: { min: -MAX_SAFE, max: MAX_SAFE },
  int32: { min: -(2n ** 31n), max: 2n ** 31n - 1n },
  uint32: { min: 0n, max: 2n ** 32n - 1n },
};

/** No values can be made for this schema at all. */
export class UnusableSchema extends Error {}

export interface Reading {
  domain: Domain;
  /** Why the domain is wider than the schema, if it is. The solver is then not used. */
  inexact: string | null;
}

type Check = z.core.$ZodChecks["_zod"]["def"] | { check: "custom" };

function checksOf(schema: z.core.$ZodType): Check[] {
  const { def } = schema._zod;
  const attached = (def.checks ?? []).map((check) => check._zod.def);
  // A format such as z.int() is its own first check.
  return ("check" in def ? [def, ...attached] : attached) as Check[];
}

function literals(values: readonly Literal[]): Domain {
  const options = values.map((value): Domain => ({ kind: "literal", value }));
  return options.length === 1 ? (options[0] as Domain) : { kind: "union", options };
}

function narrowed(range: Range, check: z.core.$ZodCheckGreaterThanDef | z.core.$ZodCheckLessThanDef): Range {
  const { value, inclusive } = check;
  if (typeof value !== "bigint" && !Number.isFinite(Number(value))) return range;
  const [floor, ceiling] =
    typeof value === "bigint"
      ? [value, value]
      : [BigInt(Math.floor(Number(value))), BigInt(Math.ceil(Number(value)))];
  if (check.check === "greater_than") {
    const min = inclusive ? ceiling : floor + 1n;
    return { ...range, min: range.min !== null && range.min > min ? range.min : min };
  }
  const max = inclusive ? floor : ceiling - 1n;
  return { ...range, max: range.max !== null && range.max < max ? range.max : max };
}

class Reader {
  inexact: string | null = null;
  readonly #open = new Set<z.core.$ZodType>();

  #loosen(path: string, problem: string): void {
    this.inexact ??= `the schema of ${path} ${problem}`;
  }

  #refuseChecks(checks: Check[], path: string, known: string[] = []): void {
    const other = checks.find(({ check }) => !known.includes(check));
    if (other)
      this.#loosen(path, `has a ${other.check} check, which the solver cannot read; say it in given instead`);
  }

  #number(kind: "integer" | "bigint", checks: Check[], path: string): Domain {
    this.#refuseChecks(checks, path, ["number_format", "greater_than", "less_than"]);
    const bounds = checks.filter((check) => check.check === "greater_than" || check.check === "less_than");
    const formats = checks.flatMap((check) =>
      check.check === "number_format" ? [FORMATS[check.format]] : [],
    );
    const format =
      kind === "bigint" ? { min: null, max: null } : formats.find((range) => range !== undefined);
    if (format !== undefined) return { kind, range: bounds.reduce(narrowed, format) };

    this.#loosen(path, "allows fractions; write z.int()");
    const valuesOf = (name: string): number[] =>
      bounds.filter(({ check }) => check === name).map(({ value }) => Number(value));
    const min = Math.max(-Number.MAX_VALUE, ...valuesOf("greater_than"));
    return { kind: "float", min, max: Math.min(Number.MAX_VALUE, ...valuesOf("less_than")) };
  }

  #list(item: Domain, checks: Check[], path: string): Domain {
    this.#refuseChecks(checks, path, ["min_length", "max_length", "length_equals"]);
    let [min, max] = [0, MAX_LIST_LENGTH];
    for (const check of checks) {
      if (check.check === "min_length") min = Math.max(min, check.minimum);
      if (check.check === "max_length") max = Math.min(max, check.maximum);
      if (check.check === "length_equals")
        [min, max] = [Math.max(min, check.length), Math.min(max, check.length)];
    }
    return { kind: "list", item, min, max };
  }

  #object({ shape, catchall }: z.core.$ZodObjectDef, path: string): Domain {
    if (catchall && catchall._zod.def.type !== "never")
      this.#loosen(path, "allows unknown keys; write z.strictObject");
    const entries = Object.entries(shape);
    const fields = Object.fromEntries(
      entries.map(([key, field]) => [key, this.read(field, path ? `${path}.${key}` : key)]),
    );
    return {
      kind: "object",
      fields,
      optional: entries.filter(([, field]) => field._zod.optout === "optional").map(([key]) => key),
    };
  }

  read(schema: z.core.$ZodType, path: string): Domain {
    if (schema?._zod === undefined) throw new UnusableSchema(`${path} is not a zod 4 schema`);
    if (this.#open.has(schema))
      throw new UnusableSchema(`the schema of ${path} contains itself; use a list instead`);
    this.#open.add(schema);
    const domain = this.#domainOf(schema, path);
    this.#open.delete(schema);
    return domain;
  }

  #domainOf(schema: z.core.$ZodType, path: string): Domain {
    const { def } = (schema as z.core.$ZodTypes)._zod;
    const checks = checksOf(schema);
    if (def.type === "number") return this.#number("integer", checks, path);
    if (def.type === "bigint") return this.#number("bigint", checks, path);
    if (def.type === "array") return this.#list(this.read(def.element, `${path}[]`), checks, path);

    this.#refuseChecks(checks, path);
    switch (def.type) {
      case "boolean":
        return literals([false, true]);
      case "null":
        return literals([null]);
      case "undefined":
        return literals([undefined]);
      case "literal":
      case "enum":
        return literals([...(schema._zod.values ?? [])] as Literal[]);
      case "string":
        return { kind: "string" };
      case "nullable":
      case "optional": {
        const nothing = literals([def.type === "nullable" ? null : undefined]);
        return { kind: "union", options: [nothing, this.read(def.innerType, path)] };
      }
      case "readonly":
      case "default":
        return this.read(def.innerType, path);
      case "union":
        return { kind: "union", options: def.options.map((option) => this.read(option, path)) };
      case "object":
        return this.#object(def, path);
      case "tuple":
        if (def.rest || def.items.some((item) => item._zod.optout === "optional")) break;
        return { kind: "tuple", items: def.items.map((item, index) => this.read(item, `${path}[${index}]`)) };
    }
    throw new UnusableSchema(
      `no values can be made for ${path}, a zod ${def.type}; use integers, booleans, strings, enums, objects, unions and lists`,
    );
  }
}

/** The domain of an object with these fields. */
export function readShape(shape: Record<string, z.ZodType>): Reading {
  const reader = new Reader();
  const fields = Object.fromEntries(
    Object.entries(shape).map(([name, schema]) => [name, reader.read(schema, name)]),
  );
  return { domain: { kind: "object", fields, optional: [] }, inexact: reader.inexact };
}

export function readSchema(schema: z.ZodType, name: string): Reading {
  const reader = new Reader();
  return { domain: reader.read(schema, name), inexact: reader.inexact };
}
