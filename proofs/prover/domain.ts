// The values that a zod schema allows, in a form that the solver and the samplers can use.
import type * as z from "zod";
import type { Range } from "./smt/terms.ts";

export type Literal = string | number | bigint | boolean | null | undefined;

/** `min` and `max` count code points, as zod does. */
export interface StringDomain {
  kind: "string";
  min: number;
  max: number;
  prefix: string;
  suffix: string;
}

export type Domain =
  | { kind: "literal"; value: Literal }
  | { kind: "integer" | "bigint"; range: Range }
  | { kind: "float"; min: number; max: number }
  | StringDomain
  | { kind: "union"; options: Domain[] }
  | { kind: "object"; fields: Record<string, Domain>; optional: string[]; allowsMore?: boolean }
  | { kind: "tuple"; items: Domain[] }
  | { kind: "list"; item: Domain; min: number; max: number };

export const MAX_SAFE = BigInt(Number.MAX_SAFE_INTEGER);
/** The length of a list or a string whose schema has no upper bound. */
export const MAX_LENGTH = 2 ** 32 - 1;

const LENGTH_CHECKS = ["min_length", "max_length", "length_equals"];

const FORMATS: Record<string, Range> = {
  safeint: { min: -MAX_SAFE, max: MAX_SAFE },
  int32: { min: -(2n ** 31n), max: 2n ** 31n - 1n },
  uint32: { min: 0n, max: 2n ** 32n - 1n },
};

/** No values can be made for this schema at all. */
export class UnusableSchema extends Error {}

export interface SchemaDomain {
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

function isEmpty(domain: Domain): boolean {
  if (domain.kind === "union") return domain.options.length === 0;
  const { min = null, max = null } = "range" in domain ? domain.range : "min" in domain ? domain : {};
  return min !== null && max !== null && min > max;
}

function accepts(schema: z.core.$ZodType, value: unknown): boolean {
  const result = schema._zod.run({ value, issues: [] }, { async: false });
  return "issues" in result && result.issues.length === 0;
}

function overlap(one: Range, other: Range): Range {
  return {
    min: one.min === null || (other.min !== null && other.min > one.min) ? other.min : one.min,
    max: one.max === null || (other.max !== null && other.max < one.max) ? other.max : one.max,
  };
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
  return check.check === "greater_than"
    ? overlap(range, { min: inclusive ? ceiling : floor + 1n, max: null })
    : overlap(range, { min: null, max: inclusive ? floor : ceiling - 1n });
}

/** `text`, cut or padded to the domain's length, between its prefix and suffix. */
export function fittedString({ min, max, prefix, suffix }: StringDomain, text: string): string {
  const used = [...prefix, ...suffix].length;
  const middle = [...text].slice(0, Math.max(0, max - used));
  return prefix + middle.join("") + "a".repeat(Math.max(0, min - used - middle.length)) + suffix;
}

function lengthsOf(checks: Check[], empty: "" | [], path: string): { min: number; max: number } {
  let [min, max] = [0, MAX_LENGTH];
  for (const check of checks) {
    if (check.check !== "custom" && check.when?.({ value: empty, issues: [] }) === false)
      throw new UnusableSchema(`a check of ${path} applies only sometimes; say it in given instead`);
    if (check.check === "min_length") min = Math.max(min, Math.ceil(check.minimum));
    if (check.check === "max_length") max = Math.min(max, Math.floor(check.maximum));
    if (check.check === "length_equals")
      [min, max] = [Math.max(min, Math.ceil(check.length)), Math.min(max, Math.floor(check.length))];
  }
  return { min, max };
}

class Reader {
  inexact: string | null = null;
  readonly #open = new Set<z.core.$ZodType>();

  #markInexact(path: string, problem: string): void {
    this.inexact ??= `the schema of ${path} ${problem}`;
  }

  #refuseChecks(checks: Check[], path: string, known: string[] = []): void {
    if (checks.some(({ check }) => check === "overwrite"))
      throw new UnusableSchema(
        `the schema of ${path} changes its values; describe the changed values instead`,
      );
    const other = checks.find(({ check }) => !known.includes(check));
    if (other)
      this.#markInexact(
        path,
        `has a ${other.check} check, which the solver cannot read; say it in given instead`,
      );
  }

  #number(kind: "integer" | "bigint", checks: Check[], path: string): Domain {
    this.#refuseChecks(checks, path, ["number_format", "greater_than", "less_than"]);
    const bounds = checks.filter((check) => check.check === "greater_than" || check.check === "less_than");
    const formats = checks.flatMap((check) =>
      check.check === "number_format" ? (FORMATS[check.format] ?? []) : [],
    );
    if (bounds.some(({ when }) => when !== undefined))
      throw new UnusableSchema(`a bound of ${path} applies only sometimes; say it in given instead`);
    if (kind === "bigint" || formats.length > 0)
      return { kind, range: bounds.reduce(narrowed, formats.reduce(overlap, { min: null, max: null })) };

    this.#markInexact(path, "allows fractions; write z.int()");
    const valuesOf = (name: string): number[] =>
      bounds.filter(({ check }) => check === name).map(({ value }) => Number(value));
    const min = Math.max(-Number.MAX_VALUE, ...valuesOf("greater_than"));
    return { kind: "float", min, max: Math.min(Number.MAX_VALUE, ...valuesOf("less_than")) };
  }

  #list(item: Domain, checks: Check[], path: string): Domain {
    this.#refuseChecks(checks, path, LENGTH_CHECKS);
    return { kind: "list", item, ...lengthsOf(checks, [], path) };
  }

  #string(checks: Check[], path: string): Domain {
    const withFormat = (format: string) =>
      checks.find((check) => "format" in check && check.format === format);
    const start = withFormat("starts_with") as z.core.$ZodCheckStartsWithDef | undefined;
    const end = withFormat("ends_with") as z.core.$ZodCheckEndsWithDef | undefined;
    this.#refuseChecks(
      checks.filter((check) => check !== start && check !== end),
      path,
      LENGTH_CHECKS,
    );
    const domain: StringDomain = {
      kind: "string",
      ...lengthsOf(checks, "", path),
      prefix: start?.prefix ?? "",
      suffix: end?.suffix ?? "",
    };
    // The solver puts this string in place of any that does not fit, so it must fit.
    const { length } = [...fittedString(domain, "")];
    if (length < domain.min || length > domain.max)
      this.#markInexact(path, "leaves no room for its prefix and suffix; say them in given instead");
    return domain;
  }

  #object({ shape, catchall }: z.core.$ZodObjectDef, path: string): Domain {
    const allowsMore = catchall !== undefined && catchall._zod.def.type !== "never";
    if (allowsMore) this.#markInexact(path, "allows unknown keys; write z.strictObject");
    const inherited = Object.keys(shape).find((key) => key in Object.prototype);
    if (inherited)
      this.#markInexact(path, `has "${inherited}", which every object inherits; use another name`);
    const entries = Object.entries(shape);
    const fields = Object.fromEntries(
      entries.map(([key, field]) => [key, this.read(field, path ? `${path}.${key}` : key)]),
    );
    return {
      kind: "object",
      fields,
      optional: entries.filter(([, field]) => field._zod.optout === "optional").map(([key]) => key),
      allowsMore,
    };
  }

  #literals(values: Literal[], path: string): Domain {
    if (values.some((value) => typeof value === "number" && !Number.isSafeInteger(value)))
      this.#markInexact(path, "has a number that is not a safe integer; count in smaller whole units");
    return literals(values);
  }

  read(schema: z.core.$ZodType, path: string): Domain {
    if (schema?._zod === undefined) throw new UnusableSchema(`${path} is not a zod 4 schema`);
    if (this.#open.has(schema))
      throw new UnusableSchema(`the schema of ${path} contains itself; use a list instead`);
    this.#open.add(schema);
    const domain = this.#domainOf(schema, path);
    this.#open.delete(schema);
    // The solver is told each part's range, so one empty range would make any formula impossible.
    if (isEmpty(domain)) throw new UnusableSchema(`no value fits the schema of ${path}; widen its bounds`);
    return domain;
  }

  #domainOf(schema: z.core.$ZodType, path: string): Domain {
    const { def } = (schema as z.core.$ZodTypes)._zod;
    const checks = checksOf(schema);
    if (def.type === "number") return this.#number("integer", checks, path);
    if (def.type === "bigint") return this.#number("bigint", checks, path);
    if (def.type === "string") return this.#string(checks, path);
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
        return this.#literals([...(schema._zod.values ?? [])] as Literal[], path);
      case "nullable":
      case "optional": {
        const nothing = def.type === "nullable" ? null : undefined;
        const inner = this.read(def.innerType, path);
        // An exact optional may be left out, but may not be undefined.
        return accepts(schema, nothing) ? { kind: "union", options: [literals([nothing]), inner] } : inner;
      }
      case "readonly":
        return this.read(def.innerType, path);
      case "default":
        // zod gives out a default without checking it.
        if (accepts(def.innerType, def.defaultValue)) return this.read(def.innerType, path);
        throw new UnusableSchema(`the default of ${path} does not fit its schema; change one of them`);
      case "union":
        if (def.inclusive === false && !("discriminator" in def))
          this.#markInexact(path, "is an exclusive union; write z.union");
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
export function readShape(shape: Record<string, z.ZodType>): SchemaDomain {
  const reader = new Reader();
  const fields = Object.fromEntries(
    Object.entries(shape).map(([name, schema]) => [name, reader.read(schema, name)]),
  );
  return { domain: { kind: "object", fields, optional: [] }, inexact: reader.inexact };
}

export function readSchema(schema: z.ZodType, name: string): SchemaDomain {
  const reader = new Reader();
  return { domain: reader.read(schema, name), inexact: reader.inexact };
}
