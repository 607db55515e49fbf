// Checks whether parsed JSON fits a zod schema, fast enough for replay. `safeParse` builds a copy and a list of
// issues at every level, and `z.compile` turns a record's schema into one function too large for V8 to optimise.
// So this turns the schema into small predicates, and hands zod only the leaves and the parts it does not know.
import * as z from "zod";

type Check = (value: unknown) => boolean;
type Schema = z.core.$ZodTypes;

/** Schemas share their parts, and so do their checks. */
const checks = new Map<z.core.$ZodType, Check>();

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function strictObject(shape: z.core.$ZodShape): Check {
  const fields = new Map(
    Object.entries(shape).map(([key, part]) => [
      key,
      { check: checkOf(part), needed: part._zod.optin === undefined },
    ]),
  );
  const needed = [...fields.values()].filter((field) => field.needed).length;
  return (value) => {
    if (!isObject(value)) return false;
    let found = 0;
    for (const key in value) {
      const field = fields.get(key);
      if (field === undefined || !field.check(value[key])) return false;
      if (field.needed) found += 1;
    }
    return found === needed;
  };
}

function taggedUnion({ discriminator, options }: z.core.$ZodDiscriminatedUnionDef): Check {
  const byTag = new Map<unknown, Check>();
  for (const option of options) {
    for (const tag of option._zod.propValues?.[discriminator] ?? []) byTag.set(tag, checkOf(option));
  }
  return (value) => isObject(value) && (byTag.get(value[discriminator])?.(value) ?? false);
}

function table({ keyType, valueType }: z.core.$ZodRecordDef): Check {
  const [isKey, isValue] = [checkOf(keyType), checkOf(valueType)];
  return (value) => isObject(value) && Object.keys(value).every((key) => isKey(key) && isValue(value[key]));
}

/** An object of numbers and strings compiles to a small function, which is faster still. */
function isFlat(shape: z.core.$ZodShape): boolean {
  return Object.values(shape).every(({ _zod }) => ["number", "string", "boolean"].includes(_zod.def.type));
}

function structureOf(schema: Schema): Check | null {
  const { def } = schema._zod;
  switch (def.type) {
    case "object":
      return def.catchall?._zod.def.type === "never" && !isFlat(def.shape) ? strictObject(def.shape) : null;
    case "union":
      return schema instanceof z.ZodDiscriminatedUnion ? taggedUnion(schema.def) : null;
    case "record":
      return def.keyType._zod.def.type === "string" ? table(def) : null;
    case "enum":
    case "literal": {
      const values: ReadonlySet<unknown> | undefined = schema._zod.values;
      return values === undefined ? null : (value) => values.has(value);
    }
    case "array": {
      const isItem = checkOf(def.element);
      return (value) => Array.isArray(value) && value.every((item) => isItem(item));
    }
    case "nullable": {
      const isInner = checkOf(def.innerType);
      return (value) => value === null || isInner(value);
    }
    // JSON has no undefined: a field is there or it is not.
    case "optional":
      return checkOf(def.innerType);
    default:
      return null;
  }
}

/** Checked by zod itself. It is compiled on first use. */
function leaf(schema: z.core.$ZodType): Check {
  let compiled: z.core.$ZodType | undefined;
  return (value) => {
    compiled ??= z.compile(schema);
    return z.validate(compiled, value);
  };
}

function checkOf(schema: z.core.$ZodType): Check {
  const hasRefinements = (schema._zod.def.checks ?? []).length > 0;
  const check = checks.get(schema) ?? (hasRefinements ? null : structureOf(schema as Schema)) ?? leaf(schema);
  checks.set(schema, check);
  return check;
}

export function quickCheck<Value>(schema: z.ZodType<Value>): (value: unknown) => value is Value {
  return checkOf(schema) as (value: unknown) => value is Value;
}
