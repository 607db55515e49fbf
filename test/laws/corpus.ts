// Small functions that between them use every construct that the prover reads. Each has these inputs.
export const INPUTS = `{
  a: z.int(),
  b: z.int().min(-4).max(4),
  big: z.bigint(),
  flag: z.boolean(),
  word: z.enum(["", "x", "y", "z"]),
  text: z.string(),
  name: z.string().min(1),
  code: z.string().min(2).max(3).startsWith("x"),
  paths: z.array(z.string().min(1)),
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
  "loose equality":
    "[maybe == null, maybe?.n != undefined, null == part.p, maybe?.n == b, word != text, xs == null]",
  typeof:
    "[typeof a, typeof big, typeof maybe, typeof maybe?.n, typeof xs, typeof scaled, typeof (flag ? text : flag)]",
  "tests of shape": "['side' in shape, 'p' in part, Array.isArray(flag ? xs : part), Boolean(text)]",
  "rounding up and towards zero":
    "[Math.ceil(a / 7), Math.ceil(b / 2), Math.trunc(a / 7), Math.trunc(b / 3), Math.ceil(b)]",
  "min and max of a spread":
    "[Math.max(b, ...xs), Math.min(...xs, b), xs.length > 0 ? Math.max(...xs) : null]",
  at: "[xs.at(b), xs.at(-1), xs.at(a), pair.at(b), rows.at(-1)?.at(0), [].at(0)]",
  find: "[xs.find((x) => x > b), xs.findLast((x, i) => x > i), pair.find((x) => !x), rows.find((row) => row.length > 1)?.length]",
  "indexes of items":
    "[xs.findIndex((x) => x < b), xs.findLastIndex((x) => x < b), xs.indexOf(b), xs.lastIndexOf(1), [1, 2, 1].lastIndexOf(b)]",
  "a search inside a search":
    "[rows.findIndex((row) => row.find((x) => x > 0) === 2), rows.map((row) => row.indexOf(1))]",
  "concat and toReversed": "[xs.concat(b, pair, flag ? xs : 7), xs.toReversed()]",
  "calls in an optional chain":
    "[rows[b]?.includes(1), paths[0]?.startsWith('x'), (flag ? HELPERS : null)?.twice(b), rows[0]?.map((x) => x + 1).length]",
  "prefixes and suffixes":
    "[text.startsWith('x'), text.endsWith(name), name.startsWith(text), word.endsWith(''), text.includes(word), code.startsWith('x')]",
  "lengths of strings": "[text.length, name.length - 1, code.length, word.length, '😀'.length]",
  "parts of strings":
    "[text.slice(b), text.slice(1, b), text.at(b), text[b], text.indexOf(word), name.indexOf('/'), name.slice(a)]",
  "joined strings": `[text + name, \`<\${word}|\${text}>\`, word + '\\\\u{41}"é\\n']`,
  "a method of a list or a string":
    "[(flag ? text : paths).includes('x'), (flag ? text : paths).at(-1), (flag ? text : xs).length]",
  "a list of strings": "[paths.some((path) => path.endsWith('y')), paths.find((path) => path !== text)]",
  "a loop that searches":
    "{ for (const x of xs) { if (x === 0) continue; if (x === b) break; if (x > 1) return x; } return null; }",
  "nested loops that search":
    "{ for (const [i, row] of rows.entries()) for (const x of row) { if (x === 0) break; if (x === 2) return i; } return -1; }",
  "a loop that accumulates":
    "{ let sum = b, last; for (const x of xs) { if (x === 0) continue; if (x === -3) break; sum += x; if (sum > 4) return [sum]; last = x; } return [sum, last]; }",
  "nested loops that accumulate":
    "{ let count = 0; for (const row of rows) { let seen = false; for (let x of row) { x--; seen ||= x === 0; if (seen) count++; } count *= 2; } return count; }",
  "a loop that builds a list":
    "{ let kept = []; for (const [i, x] of xs.entries()) if (x !== i) kept = [x, ...kept]; return kept; }",
  "a loop over a list that is replaced":
    "{ let ys = [b, 1], n = 0; for (const y of ys) { ys = []; n -= y; } return [n, ys]; }",
  "assignments in branches":
    "{ let n = maybe?.n, s = word; n ??= 7; if (flag) { let n = 0; ++n; s += 'x'; } else if (b > 0) n %= 2; else return s; s &&= 'y'; return [n, s]; }",
  "break in a switch":
    "{ let n = 0; for (const x of pair) { switch (b) { case 0: n += 1; case 1: if (x === 1) break; n += 10; continue; default: n += 100; case 2: break; } n *= 2; } return n; }",
  "a closure that reads a let":
    "{ let n = 1; const get = () => n, first = get(), kept = xs.filter((x) => x > n); if (flag) n = b; return [first, get(), kept, xs.some((x) => x === n)]; }",
  "a let inside map": "flag ? xs.map((x) => { let n = x; if (x > b) n = 0; n++; return n; }) : null",
  "closures made in a loop":
    "{ let get = () => 0; for (const x of xs) if (x > b) get = () => x; return get(); }",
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
  "a field of an item that is not found": "rows.find((row) => row.length > 1).length",
  "a method of undefined": "paths[0].startsWith('x')",
  "a loop over null": "{ for (const x of flag ? xs : null) return x; return 0; }",
  "a throw in a loop": "{ for (const x of xs) if (x === 2) throw new Error('no'); return 0; }",
  "a sum in a loop": "{ let sum = a; for (const x of xs) sum += x; return sum; }",
  "an increment": "{ let n = a; n++; return n; }",
  "the maximum of no numbers": "Math.max(...xs)",
  "in, of null": "'n' in maybe",
  "a match that is not exhaustive": "match(word).with('x', 'y', () => 1).exhaustive()",
  "a pattern that is never tried":
    "match(b).with(P._, () => 1).with({ k: maybe.inner === undefined }, () => 2).exhaustive()",
};
