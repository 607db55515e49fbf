// Random values of a domain. The seed is fixed, so a verdict is the same each time.
import fc from "fast-check";
import { type Domain, fittedString } from "../domain.ts";
import { nearestToZero, type Range } from "../smt/terms.ts";

const SEED = 20;
const FAR = 2n ** 70n;

/** Mostly small, since two large random numbers are never equal or adjacent. */
function integers(range: Range): fc.Arbitrary<bigint> {
  const [min, max] = [range.min ?? -FAR, range.max ?? FAR];
  const near = (centre: bigint, reach: bigint): fc.Arbitrary<bigint> =>
    fc.bigInt({
      min: centre - reach < min ? min : centre - reach,
      max: centre + reach > max ? max : centre + reach,
    });
  const centre = nearestToZero(range);
  return fc.oneof(
    { weight: 4, arbitrary: near(centre, 8n) },
    { weight: 2, arbitrary: near(centre, 5000n) },
    { weight: 1, arbitrary: fc.bigInt({ min, max }) },
    { weight: 1, arbitrary: fc.oneof(near(min, 2n), near(max, 2n)) },
  );
}

function arbitraryOf(domain: Domain): fc.Arbitrary<unknown> {
  switch (domain.kind) {
    case "literal":
      return fc.constant(domain.value);
    case "integer":
      return integers(domain.range).map(Number);
    case "bigint":
      return integers(domain.range);
    case "float":
      return fc.oneof(
        fc.double({ min: domain.min, max: domain.max, noNaN: true }),
        fc.integer({ min: -10_000, max: 10_000 }).map((tenths) => tenths / 10),
      );
    case "string":
      return fc
        .oneof(fc.constantFrom("", "a", "b"), fc.string(), fc.string({ unit: "binary" }))
        .map((text) => fittedString(domain, text));
    case "union":
      return fc.oneof(...domain.options.map(arbitraryOf));
    case "tuple":
      return fc.tuple(...domain.items.map(arbitraryOf));
    case "object": {
      const fields = Object.entries(domain.fields).map(([key, field]) => [key, arbitraryOf(field)] as const);
      const requiredKeys = fields.map(([key]) => key).filter((key) => !domain.optional.includes(key));
      return fc.record(Object.fromEntries(fields), { requiredKeys, noNullPrototype: true });
    }
    case "list":
      return fc.array(arbitraryOf(domain.item), {
        minLength: domain.min,
        maxLength: Math.min(domain.max, domain.min + 16),
      });
  }
}

export function samplesOf(domain: Domain, count: number): unknown[] {
  return fc.sample(arbitraryOf(domain), { seed: SEED, numRuns: count });
}
