// Generates values from the model's own schemas, so that a new field or type is covered without being listed.
import fc from "fast-check";
import * as z from "zod";
import { Formula } from "../../model/policies/formula.ts";
import { Id, ModelId, Sha256 } from "../../model/session/schema/facts.ts";

const hex = (digits: number) => fc.stringMatching(new RegExp(`^[0-9a-f]{${digits}}$`), { size: "max" });

const PATTERNED = new Map<z.core.$ZodType, fc.Arbitrary<string>>([
  [Sha256, hex(64)],
  [ModelId, fc.constantFrom("compat/a.b", "script//a b/$text")],
  [Id, fc.tuple(fc.constantFrom("call", "job", "turn"), hex(32)).map((parts) => parts.join("_"))],
]);

/** With what JSON and SQLite are likeliest to spoil: NUL, line separators and half a surrogate pair. */
const anyText = fc.oneof(
  fc.string({ unit: "binary", maxLength: 6 }),
  fc.constantFrom("\0", "\u2028", "\ud800", '"\\', "$text"),
);

function objectOf({ shape }: z.ZodObject): fc.Arbitrary<unknown> {
  const fields = Object.entries<z.core.$ZodType>(shape);
  const requiredKeys = fields.flatMap(([key, field]) => (field instanceof z.ZodOptional ? [] : [key]));
  const model = Object.fromEntries(fields.map(([key, field]) => [key, arbitraryOf(field)]));
  return fc.record(model, { requiredKeys, noNullPrototype: true });
}

export function arbitraryOf(schema: z.core.$ZodType): fc.Arbitrary<unknown> {
  if (schema === Formula)
    return fc.constantFrom<Formula>("m0", { op: "not", of: [{ op: "any", of: ["m0", "m1"] }] });
  if (schema instanceof z.ZodString) return PATTERNED.get(schema) ?? anyText;
  if (schema instanceof z.ZodNumber) {
    const { minValue, maxValue } = schema;
    return fc.bigInt({ min: BigInt(minValue ?? 0), max: BigInt(maxValue ?? 0) }).map(Number);
  }
  if (schema instanceof z.ZodBoolean) return fc.boolean();
  if (schema instanceof z.ZodLiteral) return fc.constantFrom(...schema.values);
  if (schema instanceof z.ZodEnum) return fc.constantFrom(...schema.options);
  if (schema instanceof z.ZodOptional) return arbitraryOf(schema.unwrap());
  if (schema instanceof z.ZodNullable) return fc.option(arbitraryOf(schema.unwrap()));
  if (schema instanceof z.ZodUnion) return fc.oneof(...schema.options.map(arbitraryOf));
  if (schema instanceof z.ZodArray) return fc.array(arbitraryOf(schema.element), { maxLength: 2 });
  if (schema instanceof z.ZodObject) return objectOf(schema);
  if (schema instanceof z.ZodRecord) {
    const keys = PATTERNED.get(schema.keyType) ?? fc.nat().map(String);
    return fc.dictionary(keys, arbitraryOf(schema.valueType), { maxKeys: 2, noNullPrototype: true });
  }
  throw new Error(`no generator knows a schema of type ${schema._zod.def.type}; add one here`);
}
