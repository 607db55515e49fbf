// Small functions that between them use every construct that the prover reads. Each has these inputs.
export const INPUTS = `{
  a: z.int(),
  b: z.int().min(-4).max(4),
  big: z.bigint(),
  flag: z.boolean(),
  word: z.enum(["", "x", "y", "z"]),
  text: z.string(),
  maybe: z.strictObject({ n: z.int().min(-2).max(2).nullable(), inner: z.strictObject({ m: z.int() }).optional() }).nullish(),
  part: z.strictObject({ p: z.int().optional(), q: z.boolean().optional() }),
  shape: z.discriminatedUnion("kind", [
    z.strictObject({ kind: z.literal("dot") }),
    z.strictObject({ kind: z.literal("box"), side: z.int().min(1).max(3) }),
  ]),
  pair: z.tuple([z.int().min(1).max(2), z.boolean()]),
  xs: z.array(z.int().min(-3).max(3)),
  rows: z.array(z.array(z.int().min(0).max(2))),
}`;

export const PRELUDE = `
  const TABLE = { "": 0, x: 1, y: -2, z: 0x10 };
  const HELPERS = { twice: (n) => n * 2, all: [(n) => n + 1] };
  function scaled(n, by = 3, { shift = by + 1 } = {}) { return n * by + shift; }`;

/** These never throw or round. */
export const SAFE = {
  "floor division of negatives": "[Math.floor(a / 7), Math.floor(b / 2), Math.floor(-b / 3), Math.floor(b)]",
  remainders: "[a % 7, b % 2, -b % 3]",
  bigint: "[big / 7n, big % 7n, -big * 3n - 1n, BigInt(a) * 2n ** 64n, big <= 0n, !big]",
  "min, max and abs": "[Math.min(a, b, 2), Math.max(a, b), Math.abs(a), Math.max(b)]",
  comparisons: "[a < b, a <= b, a > b, a >= b, a === b, a !== b]",
  "constant powers": "[2 ** 10 + b, (-3) ** 3, 10 ** 15, Number.MAX_SAFE_INTEGER, Number.MIN_SAFE_INTEGER]",
  "tests for integers": "[Number.isInteger(maybe?.n), Number.isSafeInteger(big), Number.isInteger(a)]",
  truthiness: "[!b, !word, !text, !maybe, !xs, !part.q, word ? 1 : 2]",
  "&&, || and ?? with their operands' values":
    "[b && word, word || b, maybe?.n ?? word, part.q ?? (flag || null)]",
  "equality across types":
    "[maybe === null, maybe?.n === undefined, part.q === b, word === text, text === `x`]",
  "optional chains": "[maybe?.n, maybe?.inner?.m, maybe?.['n'], rows[b]?.[0], rows[0]?.length]",
  "a chain cut short": "(flag ? { o: { n: b } } : null)?.o.n",
  "spreads of absent and undefined fields":
    "[{ p: 1, q: 2, ...part }, { ...part, p: 1 }, { ...maybe, ...(flag && { n: 5 }) }]",
  "objects of different shapes": "({ side: 9, ...(flag ? shape : part) })",
  tables: "[TABLE[word], HELPERS.twice(b), HELPERS.all[0](b)]",
  defaults: "[scaled(b), scaled(b, undefined), scaled(b, 2, { shift: flag ? undefined : 0 })]",
  destructuring:
    "{ const { p: r = 7, q } = part, [one, , three = 9] = xs, { n = 4 } = maybe ?? {}; return [r, q, one, three, n]; }",
  shadowing:
    "{ const n = b; if (flag) { const n = 5, a = 1; if (b > 0) return n + a; } return ((b) => [b, n])(a); }",
  closures: "{ const add = (n) => function (m) { return n + m; }; return (flag ? add(1) : add(b))(2); }",
  "early and missing returns": "{ if (b < 0) return 1; else if (b === 0) return; if (flag) { return 2; } }",
  "switch fall-through":
    "{ switch (b) { case 0: case 1: if (flag) return 'low'; default: if (word) return 'other'; case 2: return 'two'; case 3: } return 'end'; }",
  "a switch on a tag":
    "{ switch (shape.kind) { case 'dot': return 0; case 'box': { const { side } = shape; return side * side; } } }",
  "type assertions": "[(b as number)!, <number>b, b satisfies number]",
  "indexing and length": "[xs[b], xs[0], xs[xs.length - 1], xs.length, pair[0], pair[b], [4, 5][b]]",
  "list spreads": "[...xs, b, ...pair, ...(flag ? xs : [])]",
  map: "[xs.map((x, i, all) => x * i + all.length), rows.map((row) => row.map((x) => x + row.length))]",
  "every and some":
    "[xs.every((x) => x < b), xs.some((x, i) => x === i), xs.every((x) => x), pair.some((x) => !x)]",
  "nested lists": "rows.every((row) => row.some((x) => x === 1))",
  includes: "[xs.includes(b), ['x', null].includes(word), [undefined].includes(part.p)]",
  filter: "xs.filter((x, i) => x > b || i === 1)",
  slice: "[xs.slice(), xs.slice(b), xs.slice(1, b), xs.slice(b, -1), xs.slice(a)]",
  reduce: "[xs.reduce((sum, x, i) => sum * 2 + x - i, b), xs.reduce((back, x) => [x, ...back], [])]",
  same: "[same(part, {}), same(xs, [b]), same(maybe, { n: null }), same(rows[0], rows[1]), same(xs, {})]",
  "object patterns":
    "match(shape).with({ kind: 'dot' }, () => 0).with({ side: P.union(1, 2) }, (s) => s.side).with({ kind: 'box' }, () => 9).exhaustive()",
  "patterns of absent fields":
    "match(part).with({ p: undefined }, () => 1).with({ p: P._, q: P.not(true) }, () => 2).with({ q: P.boolean }, () => 3).otherwise(() => 4)",
  "patterns of types":
    "match(flag ? maybe?.n : word).with(P.nullish, () => 1).with(P.string, () => 2).with(P.number, P.nonNullable, () => 3).run()",
  "list patterns":
    "match(xs).returnType().with([], () => 1).with([P.any], [1, P._], () => 2).otherwise((all) => all.length)",
  "guards and handlers' arguments":
    "match(b).with(P.number, (n) => n > 2, (n, m) => [n, m]).when((n) => n < 0, (n, m) => [m]).otherwise((n, m) => [n, m])",
};

/** These throw or leave the safe integers for some inputs. */
export const HAZARDOUS = {
  "a sum": "a + b",
  "a difference": "b - a",
  "a product": "a * b",
  "a field of null": "maybe.n",
  "a chain closed by parentheses": "(maybe?.inner).m",
  "destructuring null": "{ const { n } = maybe; return n; }",
  "a throw": "{ if (b > 1) throw new Error('no'); return b; }",
  "mixing bigint and number": "(flag ? 1n : 1) + 1n",
  "arithmetic on undefined": "xs[1] + 1",
  "calling what is no function": "(flag ? () => 1 : null)()",
  "spreading what is no list": "[...(flag ? xs : null)]",
  "a callback on a later item": "xs.map((x, i) => (i === 2 ? null : { x }).x)",
  "a match that is not exhaustive": "match(word).with('x', 'y', () => 1).exhaustive()",
  "a pattern that is never tried":
    "match(b).with(P._, () => 1).with({ k: maybe.inner === undefined }, () => 2).exhaustive()",
};
