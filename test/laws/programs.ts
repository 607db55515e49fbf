// Random function bodies that mix loops, branches, switches and assignments, over the corpus's inputs.
import fc from "fast-check";

const joined = (parts: fc.Arbitrary<string>[], write: (...texts: string[]) => string) =>
  fc.tuple(...parts).map((texts) => write(...texts));

interface Place {
  depth: number;
  /** The numbers in scope. */
  names: string[];
  inLoop: boolean;
  mayAssign: boolean;
}

function number({ names }: Place): fc.Arbitrary<string> {
  const simple = fc.constantFrom(...names, "0", "1", "2");
  return fc.oneof(
    { weight: 3, arbitrary: simple },
    joined([simple, fc.constantFrom("+", "-"), simple], (left, sign, right) => `(${left} ${sign} ${right})`),
    joined([simple], (index) => `(xs.at(${index}) ?? 9)`),
    joined([simple], (least) => `xs.findIndex((y) => y > ${least})`),
  );
}

function statements(place: Place): fc.Arbitrary<string> {
  return fc.array(statement(place), { minLength: 1, maxLength: 3 }).map((each) => each.join(" "));
}

function statement(place: Place): fc.Arbitrary<string> {
  const value = number(place);
  const test = joined([value, fc.constantFrom("<", "===", ">="), value], (...parts) => parts.join(" "));
  const exit = fc.oneof(
    joined([value], (result) => `return [${result}, m, n];`),
    ...(place.inLoop ? [fc.constant("break;"), fc.constant("continue;")] : []),
  );
  const assignment = joined(
    [fc.constantFrom("m", "n"), fc.constantFrom("=", "+=", "-=", "||="), value],
    (...parts) => `${parts.join(" ")};`,
  );
  const simple = fc.oneof(
    joined([test, exit], (condition, then) => `if (${condition}) ${then}`),
    ...(place.mayAssign ? [assignment, assignment] : []),
  );
  if (place.depth === 0) return simple;

  const inner = { ...place, depth: place.depth - 1 };
  const block = statements(inner);
  const item = `x${place.depth}`;
  const body = statements({ ...inner, names: [...place.names, item, item], inLoop: true });
  const ending = fc.constantFrom("", "break;");
  return fc.oneof(
    simple,
    joined(
      [test, block, block],
      (condition, then, otherwise) => `if (${condition}) { ${then} } else { ${otherwise} }`,
    ),
    joined([block], (inside) => `{ let n = m + 1; ${inside} }`),
    joined(
      [fc.constantFrom("xs", "xs", "(rows[0] ?? [])", "[m, n]"), body],
      (items, inside) => `for (const ${item} of ${items}) { ${inside} }`,
    ),
    joined(
      [value, block, ending, block, ending, block],
      (subject, first, end, second, nextEnd, third) =>
        `switch (${subject}) { case 0: ${first} ${end} default: ${second} ${nextEnd} case 1: ${third} }`,
    ),
  );
}

/** Without assignments, loops are translated for lists of any length. With them, they are unrolled. */
export function randomBodies(count: number, mayAssign: boolean): string[] {
  const place = { depth: 2, names: ["b", "m", "n"], inLoop: false, mayAssign };
  const loop = statements({ ...place, names: [...place.names, "x", "x"], inLoop: true });
  const body = joined(
    [loop, statement(place)],
    (inside, after) => `{ let m = b, n = 1; for (const x of xs) { ${inside} } ${after} return [m, n]; }`,
  );
  return fc.sample(fc.noBias(body), { seed: 8, numRuns: count });
}
