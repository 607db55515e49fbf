// Everyday TypeScript: for each idiom, a true law that is proved and a near miss that is refuted.
import { describe, expect, test } from "vitest";
import { outcomeOf } from "./support.ts";

/** Neither enumeration nor sampling tries this, so only the solver can refute a law that needs it. */
const RARE = 73_400_321;
const WIDE = "z.int().min(0).max(1e9)";
const LIST = `xs: z.array(${WIDE})`;

const lawOf = (forAll: string, body: string) => {
  const names = [...forAll.matchAll(/(?:^|, )(\w+): /g)].map(([, name]) => name);
  return `export const mine = law({ says: "", forAll: { ${forAll} }, holds: ({ ${names} }) => ${body} });`;
};

describe("a true law is proved through", () => {
  test.each([
    ["== null", "x: z.int().nullish()", "(x == null) === (x === null || x === undefined)"],
    [
      "find",
      LIST,
      "{ const big = xs.find((x) => x > 9); return big == null ? xs.every((x) => x <= 9) : big > 9 && xs.includes(big); }",
    ],
    ["findIndex", LIST, "xs.every((x, i) => x <= 9 || xs.findIndex((y) => y > 9) <= i)"],
    ["findLastIndex", LIST, "xs.findIndex((x) => x > 9) <= xs.findLastIndex((x) => x > 9)"],
    [
      "find in each row",
      `rows: z.array(z.array(${WIDE}))`,
      "rows.every((row) => (row.find((x) => x > 9) ?? 10) > 9)",
    ],
    ["at", `${LIST}, x: z.int()`, "[...xs, x].at(-1) === x && xs.at(0) === xs[0]"],
    [
      "for…of",
      LIST,
      "{ for (const x of xs) if (x > 9) return xs.some((y) => y > 9); return xs.every((y) => y <= 9); }",
    ],
    [
      "a sum over a short list",
      `${LIST}.max(6)`,
      "{ let sum = 0; for (const x of xs) sum += x; return xs.every((x) => x <= sum); }",
    ],
    ["startsWith", "path: z.string()", "!path.startsWith('src/lib/') || path.startsWith('src/')"],
    ["endsWith", "path: z.string()", "!(path.endsWith('.ts') && path.endsWith('.js'))"],
    [
      "a template",
      "dir: z.string(), name: z.string()",
      `(dir + '/' + name).slice(dir.length + 1) === name && \`\${dir}/\`.includes('/')`,
    ],
    [
      "a list of paths",
      "paths: z.array(z.string())",
      "!paths.some((p) => p.startsWith('a/b')) || paths.some((p) => p.startsWith('a/'))",
    ],
    [
      "min(1)",
      "name: z.string().min(1), names: z.array(z.string().nonempty())",
      "name.length > 0 && !names.includes('')",
    ],
    ["min and max", "name: z.string().min(3).max(200)", "name.length >= 3 && name.length <= 400"],
    [
      "a schema's prefix",
      "id: z.string().startsWith('job_').endsWith('!')",
      "id.includes('_') && id !== 'job_'",
    ],
    ["a string's length in a sum", "name: z.string()", "name.length + 1 > name.length"],
    ["typeof", "x: z.union([z.string(), z.int().min(1)])", "typeof x === 'string' ? x.length >= 0 : x > 0"],
  ])("%s", async (_, forAll, body) => {
    expect(await outcomeOf(lawOf(forAll, body))).toMatchObject({ verdict: "proved" });
  });

  test("a loop that accumulates, up to the bound on lists", async () => {
    const body =
      "{ let most = 0; for (const x of xs) if (x > most) most = x; return most === Math.max(0, ...xs); }";
    expect((await outcomeOf(lawOf(LIST, body))).verdict).toBe("bounded");
  });
});

describe("a false law is refuted, by its smallest counterexample, through", () => {
  test.each([
    [
      "== null",
      `x: ${WIDE}, y: z.int().optional()`,
      `x !== ${RARE} || (y == null) === (y === null)`,
      { x: RARE },
    ],
    ["find", LIST, `!xs.includes(${RARE}) || xs.find((x) => x > 9) === ${RARE}`, { xs: [10, RARE] }],
    ["findLast", LIST, `!xs.includes(${RARE}) || xs.findLast((x) => x > 9) === ${RARE}`, { xs: [RARE, 10] }],
    ["a find that may fail", `x: ${WIDE}`, `[{ x }].find((it) => it.x !== ${RARE}).x === x`, { x: RARE }],
    ["at", LIST, `xs.at(-2) !== ${RARE}`, { xs: [RARE, 0] }],
    [
      "a late item of a loop",
      LIST,
      `{ for (const [i, x] of xs.entries()) if (i === 6 && x === ${RARE}) return false; return true; }`,
      { xs: [0, 0, 0, 0, 0, 0, RARE] },
    ],
    [
      "break",
      LIST,
      `{ for (const x of xs) { if (x === ${RARE}) break; if (x === 3) return true; } return !xs.includes(3); }`,
      { xs: [RARE, 3] },
    ],
    [
      "continue",
      LIST,
      `{ let n = 0; for (const x of xs) { if (x === ${RARE}) continue; n++; } return n === xs.length; }`,
      { xs: [RARE] },
    ],
    [
      "startsWith",
      "path: z.string()",
      "!path.startsWith('/work') || path === '/work' || path.startsWith('/work/')",
      { path: "/worka" },
    ],
    [
      "endsWith",
      "path: z.string()",
      "!(path.startsWith('ab.') && path.endsWith('.ts')) || path.length >= 6",
      { path: "ab.ts" },
    ],
    [
      "quotes and escapes",
      "text: z.string()",
      String.raw`text.slice(0) !== '"\\u{41}\0é😀'`,
      { text: '"\\u{41}\0é😀' },
    ],
    ["min(1)", "name: z.string().min(1)", "name !== '§'", { name: "§" }],
    [
      "a list of paths",
      "paths: z.array(z.string().min(1))",
      "paths.every((p) => !p.endsWith('.secret'))",
      { paths: [".secret"] },
    ],
  ])("%s", async (_, forAll, body, counterexample) => {
    expect(await outcomeOf(lawOf(forAll, body))).toMatchObject({ verdict: "refuted", counterexample });
  });

  test("max, which counts code points where length counts code units", async () => {
    const outcome = await outcomeOf(
      lawOf(`x: ${WIDE}, name: z.string().max(2)`, `x !== ${RARE} || name.length <= 2`),
    );
    expect(outcome).toMatchObject({
      verdict: "refuted",
      counterexample: { name: expect.stringMatching(/^..$/su) },
    });
  });
});

describe("the counterexample is the smallest", () => {
  const COUNT = "z.int().min(0)";
  const TWELVE = [..."abcdefghijkl"];
  test.each([
    ["of two equal numbers", `a: ${COUNT}, b: ${COUNT}`, "a !== b || a <= 30000", { a: 30_001, b: 30_001 }],
    [
      "of a number and its third",
      `a: ${COUNT}, b: ${COUNT}`,
      "Math.floor(a / 3) !== b || a <= 30000",
      { a: 30_001, b: 10_000 },
    ],
    ["of a remainder", `a: ${COUNT}`, "a <= 30000 || a % 1009 !== 0", { a: 30_270 }],
    ["of a negative number", "a: z.int()", "a >= -30000", { a: -30_001 }],
    [
      "with its optional parts left out",
      `a: ${COUNT}, o: z.strictObject({ p: z.boolean() }).nullable()`,
      "a <= 30000",
      { a: 30_001, o: null },
    ],
    ["of a sum", LIST, "xs.reduce((sum, x) => sum + x, 0) <= 30000", { xs: [30_001] }],
    [
      "of many numbers, without the solver",
      TWELVE.map((name) => `${name}: z.int().min(30000)`).join(", "),
      "String(l) === '30000'",
      { ...Object.fromEntries(TWELVE.map((name) => [name, 30_000])), l: 30_001 },
    ],
    ["of a remainder, without the solver", `a: ${COUNT}`, "Number(a) <= 30000 || a % 7 !== 0", { a: 30_002 }],
  ])("%s", async (_, forAll, body, counterexample) => {
    expect(await outcomeOf(lawOf(forAll, body))).toMatchObject({ verdict: "refuted", counterexample });
  });

  const counter = (step: string, holds: string) => `export const mine = invariant(
    machine({ setting: ${WIDE}, state: ${COUNT}, event: ${WIDE}, initial: () => 0, step: (limit, n, event) => ({ state: ${step} }) }),
    { says: "", holds: ({ setting: limit, state: n }) => ${holds} });`;

  test("trace of an invariant", async () => {
    const outcome = await outcomeOf(
      counter("Math.floor(event / 3) >= limit ? event : n", "n <= 30000 || limit < 9000"),
    );
    expect(outcome.counterexample).toEqual({ setting: 9000, events: [30_001], state: 30_001 });
  });

  test("moment from which an invariant is not inductive", async () => {
    const outcome = await outcomeOf(counter("n > 30000 ? 2e9 : 0", "n <= 1e9"));
    expect(outcome).toMatchObject({
      verdict: "not_inductive",
      counterexample: { setting: 0, state: 30_001, event: 0 },
    });
  });
});

test("an invariant keeps its strings within their schema, or is refuted", async () => {
  const renaming = (step: string) => `export const mine = invariant(
    machine({ setting: z.null(), state: z.string().min(1), event: z.string().min(1), initial: () => "main", step: (_, name, event) => ({ state: ${step} }) }),
    { says: "", holds: () => true });`;
  expect((await outcomeOf(renaming("event.startsWith('.') ? name : event"))).verdict).toBe("proved");
  expect(await outcomeOf(renaming("event.startsWith('refs/') ? event.slice(5) : event"))).toMatchObject({
    verdict: "refuted",
    counterexample: { events: ["refs/"] },
  });
});
