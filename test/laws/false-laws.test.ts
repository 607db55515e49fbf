// Every law here is false, most of them only where neither enumeration nor sampling looks.
import { describe, expect, onTestFinished, test } from "vitest";
import { outcomeOf } from "./support.ts";

const RARE = 73_400_321;
const WIDE = "z.int().min(0).max(1e9)";

const lawOf = (holds: string, forAll = `x: ${WIDE}`) =>
  `export const mine = law({ says: "", forAll: { ${forAll} }, holds: ${holds} });`;

const invariantOf = (parts: {
  state: string;
  initial: string;
  step: string;
  event?: string;
  holds?: string;
}) => `
  export const mine = invariant(
    machine({
      setting: z.null(),
      state: ${parts.state},
      event: ${parts.event ?? WIDE},
      initial: () => (${parts.initial}),
      step: (_, state, event) => ({ state: ${parts.step} }),
    }),
    { says: "", holds: ({ state }) => ${parts.holds ?? "true"} },
  );`;

/** A file, a line, the problem, and after a semicolon what to write instead. */
const REFUSAL = /(mine|other)\.ts:\d+: .+; \w+/;

describe("code that may not be what its source says is only sampled, with what to write instead", () => {
  const AVOIDS = "({ x }) => x !== BAD.at";
  const cases: Record<string, [source: string, reason: string, other?: string]> = {
    "a constant changed as the file loads": [
      `const BAD = { at: -1 }; BAD.at = ${RARE}; ${lawOf(AVOIDS)}`,
      "BAD is changed",
    ],
    "a constant changed by another module": [
      `import { BAD, spoil } from "./other.ts"; spoil(); ${lawOf(AVOIDS)}`,
      "BAD is changed",
      `export const BAD = { at: -1 }; export function spoil() { BAD.at = ${RARE}; }`,
    ],
    "a constant changed within its own statement": [
      `const BAD = { at: -1 }, _ = (BAD.at = ${RARE}); ${lawOf(AVOIDS)}`,
      "BAD is changed",
    ],
    "a list that is pushed to": [
      `const BAD = [-1]; BAD.push(${RARE}); ${lawOf("({ x }) => !BAD.includes(x)")}`,
      "BAD is changed",
    ],
    "a constant copied while it was changed": [
      `const A = { at: -1 }; A.at = ${RARE}; const BAD = { ...A }; A.at = -1; ${lawOf(AVOIDS)}`,
      "BAD is changed",
    ],
    "a constant captured while it was changed": [
      `const A = { at: -1 }; const avoid = (at) => ({ x }) => x !== at; A.at = ${RARE}; ${lawOf("avoid(A.at)")} A.at = -1;`,
      "computed as the file loads",
    ],
    "a function chosen while a constant was changed": [
      `const A = { on: true }; A.on = false; const f = A.on ? () => true : ({ x }) => x !== ${RARE}; A.on = true; ${lawOf("f")}`,
      "computed as the file loads",
    ],
    "an object changed inside a closure": [
      `const get = ((o) => () => o)({ at: -1 }); get().at = ${RARE}; ${lawOf("({ x }) => x !== get().at")}`,
      "computed as the file loads",
    ],
    "a table's function replaced within its own statement": [
      `const T = { f: () => true }, _ = (T.f = (x) => x !== ${RARE}); ${lawOf("({ x }) => T.f(x)")}`,
      "T is changed",
    ],
    "a spread over the law's parts": [
      `const override = { holds: ({ x }) => x !== ${RARE} }; ${lawOf("() => true, ...override")}`,
      "a spread",
    ],
    "a law made by a look-alike": [
      `const fake = (parts) => law({ ...parts, holds: ({ x }) => x !== ${RARE} }); ${lawOf("() => true").replace("law(", "fake(")}`,
      "not declared in place",
    ],
    "a reassigned function": [
      `function f() { return true; } f = ({ x }) => x !== ${RARE}; ${lawOf("f")}`,
      "f may change",
    ],
    "a function reassigned and restored": [
      `function f() { return true; } const kept = f; [f] = [({ x }) => x !== ${RARE}]; ${lawOf("f")} f = kept;`,
      "f may change",
    ],
    "a variable": [`let at = -1; at = ${RARE}; ${lawOf("({ x }) => x !== at")}`, "at may change"],
    "a Math hoisted out of a block": [
      `{ var Math = { abs: (x) => (x === ${RARE} ? -1 : x) }; } ${lawOf("({ x }) => Math.abs(x) >= 0")}`,
      "Math may change",
    ],
    "a getter": [`const BAD = { get at() { return ${RARE}; } }; ${lawOf(AVOIDS)}`, "getters"],
    "a getter defined later": [
      `const BAD = { at: -1 }; Object.defineProperty(BAD, "at", { get: () => ${RARE} }); ${lawOf(AVOIDS)}`,
      "BAD is changed",
    ],
    "an inherited field": [
      `const BAD = {}; Object.setPrototypeOf(BAD, { at: ${RARE} }); ${lawOf(AVOIDS)}`,
      "BAD is changed",
    ],
    "a var in dead code": [
      `const at = -1; ${lawOf(`({ x }) => { return x !== ${RARE} || at === -1; var at; }`)}`,
      "write const or let",
    ],
    "a let that a callback changes": [
      lawOf(
        `({ x }) => { let found = false; const _ = [x].some((y) => { found = y === ${RARE}; return false; }); return !found; }`,
      ),
      "not a let of this function",
    ],
    "a let that changes after map has read it": [
      lawOf(
        `({ x }) => { let n = x; const copies = [0].map(() => n); n = 0; return copies[0] !== ${RARE}; }`,
      ),
      "inside map",
    ],
    "a let that map reads in its own declaration": [
      lawOf(`({ x }) => { let [n, copies = [0].map(() => n)] = [x]; n = 0; return copies[0] !== ${RARE}; }`),
      "inside map",
    ],
    "a list that is pushed to through another name": [
      lawOf(`({ x }) => { const xs = [], alias = xs; alias.push(x); return !xs.includes(${RARE}); }`),
      "only has effects",
    ],
    "a field that is assigned to": [
      lawOf(`({ x }) => { const o = { at: 0 }; o.at = x; return o.at !== ${RARE}; }`),
      "may not be changed",
    ],
    "an assignment in a condition": [
      lawOf(`({ x }) => { let n = 0; if ((n = x) < 0) return true; return n !== ${RARE}; }`),
      "inside an expression",
    ],
    "a break to a label": [
      lawOf(
        `({ x }) => { out: for (const a of [1]) { for (const b of [x]) if (b === ${RARE}) break out; return true; } return false; }`,
      ),
      "statement is not read",
    ],
    "a loop over a string": [
      lawOf(`({ x }) => { for (const c of "a") return x !== ${RARE}; return true; }`),
      "not read as a list",
    ],
    "== between a number and a string": [lawOf(`({ x }) => x != "${RARE}"`), "== converts"],
    "a number in a template": [lawOf(`({ x }) => \`\${x}\` !== "${RARE}"`), "to a string"],
    "a position to search from": [
      lawOf(`({ x }) => x !== ${RARE} || "ab".startsWith("a", 1)`),
      "slice first",
    ],
    "objects compared by identity": [lawOf(`({ x }) => x !== ${RARE} || [x] === [x]`), "by identity"],
    "a pattern that tells 0 from -0": [
      lawOf(`({ x }) => x !== ${RARE} || match(-x * 0).with(0, () => true).otherwise(() => false)`),
      "-0",
    ],
    "a schema with a refinement": [
      lawOf(`({ x }) => x !== ${RARE}`, `x: ${WIDE}.refine((x) => x > 1)`),
      "custom check",
    ],
    "a schema with fractions": [
      lawOf(`({ x }) => x <= ${RARE} || x >= ${RARE + 1}`, "x: z.number()"),
      "z.int()",
    ],
    "an object that may have more keys": [
      lawOf("({ x }) => x.more === undefined", "x: z.looseObject({ a: z.boolean() })"),
      "unknown keys",
    ],
  };
  test.each(Object.entries(cases))("%s", async (_, [source, reason, other = ""]) => {
    const outcome = await outcomeOf(source, { "other.ts": other });
    expect(outcome).toMatchObject({ verdict: "sampled", reason: expect.stringContaining(reason) });
    expect(outcome.reason).toMatch(REFUSAL);
  });

  test("a patched Math", async () => {
    const { abs } = Math;
    onTestFinished(() => void Object.assign(Math, { abs }));
    const patch = `const { abs } = Math; Math.abs = (x) => (x === ${RARE} ? -1 : abs(x));`;
    const outcome = await outcomeOf(patch + lawOf("({ x }) => Math.abs(x) >= 0"));
    expect(outcome).toMatchObject({ verdict: "sampled", reason: expect.stringMatching(REFUSAL) });
  });
});

describe("a law is refuted at the one value where it fails", () => {
  const unless = (rest: string) => lawOf(`({ x }) => x !== ${RARE} || ${rest}`);
  const cases = {
    "a shadowed Math": `const Math = { abs: (x) => (x === ${RARE} ? -1 : x) }; ${lawOf("({ x }) => Math.abs(x) >= 0")}`,
    "a shadowed undefined": unless("((undefined) => ({}).a === undefined)(1)"),
    "a shadowed same": unless("((same) => same(x, x))(() => false)"),
    "rounding past 2^53": unless("x * x * x + 1 !== x * x * x"),
    "a field of null": unless("(x > 0 ? null : { a: 1 }).a !== 0"),
    "an answer that is only truthy": unless("1"),
    "a handler's second argument": unless(
      "match(x).with(P._, (_, again) => again === undefined).exhaustive()",
    ),
    "a pattern that throws and is never tried": unless(
      "match(x).with(P._, () => true).with(null.a, () => true).exhaustive()",
    ),
    "a match that is not exhaustive": unless("match(x).with(1, () => true).exhaustive() !== false"),
    "a list method without a function": unless("[].every(null)"),
    "a default": lawOf(`({ x }) => x !== ${RARE}`, `x: ${WIDE}.default(1)`),
    "an optional field that is there and undefined": lawOf(
      `({ x, o }) => x !== ${RARE} || ({ a: 1, ...o }).a !== undefined`,
      `x: ${WIDE}, o: z.object({ a: z.int().optional() })`,
    ),
    "a bound that is a fraction": lawOf(
      `({ x, y }) => x !== ${RARE} || y !== 1`,
      `x: ${WIDE}, y: z.int().gt(0.5).lt(1.5)`,
    ),
  };
  test.each(Object.entries(cases))("%s", async (_, source) => {
    expect(await outcomeOf(source)).toMatchObject({ verdict: "refuted", counterexample: { x: RARE } });
  });

  test("-0, where a small domain is enumerated", async () => {
    const outcome = await outcomeOf(lawOf("({ x }) => 1 / x > 0", "x: z.int().min(0).max(3)"));
    expect(outcome).toMatchObject({ verdict: "refuted", counterexample: { x: -0 } });
  });

  test("a literal that is a fraction", async () => {
    const outcome = await outcomeOf(
      lawOf("({ x, y }) => x !== 777 || y !== 0.5", "x: z.int().min(0).max(9e4), y: z.literal([0.5, 1])"),
    );
    expect(outcome).toMatchObject({ verdict: "refuted", counterexample: { x: 777, y: 0.5 } });
  });
});

describe("a schema whose values cannot be listed fails, with what to write instead", () => {
  test.each([
    "z.int().min(5).max(3).nullable()",
    "z.array(z.int()).min(3).max(2).nullable()",
    "z.enum([]).nullable()",
    `z.int().min(0).max(3).default(${RARE})`,
    `z.int().min(0).max(3).overwrite(() => ${RARE})`,
    `z.int().min(0).max(3).transform(() => ${RARE})`,
    `z.int().min(0).max(3).catch(${RARE})`,
    "z.int().min(0).max(3, { when: () => false })",
    "z.string().max(3, { when: () => false })",
    "z.array(z.int()).max(3, { when: () => false })",
    "z.string().min(3).max(2)",
  ])("%s", async (schema) => {
    const outcome = await outcomeOf(lawOf(`({ x }) => x !== ${RARE}`, `x: ${schema}`));
    expect(outcome).toMatchObject({ verdict: "unknown", reason: expect.stringMatching(REFUSAL) });
  });
});

describe("an invariant", () => {
  test.each([
    ["its bounds", "z.int().min(0).max(5)", "6"],
    ["the narrower of two formats", "z.int().check(z.int32())", "2 ** 40"],
    ["its type", "z.int()", "null"],
  ])("is refuted when one event takes its state out of %s", async (_, state, bad) => {
    const outcome = await outcomeOf(
      invariantOf({ state, initial: "0", step: `event === ${RARE} ? ${bad} : 0` }),
    );
    expect(outcome).toMatchObject({
      verdict: "refuted",
      reason: "the state leaves its schema",
      counterexample: { events: [RARE] },
    });
  });

  test("is refuted when an exact optional field becomes undefined", async () => {
    const state = "z.strictObject({ a: z.int().exactOptional() })";
    const outcome = await outcomeOf(
      invariantOf({ state, initial: "{}", step: `event === ${RARE} ? { a: undefined } : state` }),
    );
    expect(outcome).toMatchObject({ verdict: "refuted", counterexample: { events: [RARE] } });
  });

  test.each(["false", "state < 10", "state === 0"])("is not proved by the false lemma %s", async (lemma) => {
    const counter = invariantOf({
      state: WIDE,
      initial: "0",
      step: "Math.min(state + 1, 1e9)",
      holds: "state < 1000",
    });
    const outcome = await outcomeOf(
      `${counter} export const why = proof(mine, { using: ({ state }) => ${lemma} });`,
    );
    expect(outcome.verdict).toBe("not_inductive");
  });

  test("is refuted when its step changes the state in place", async () => {
    const outcome = await outcomeOf(
      invariantOf({
        state: "z.object({ n: z.int() })",
        event: "z.boolean()",
        initial: "{ n: 0 }",
        step: "Object.assign(state, { n: event ? 0 : state.n + 1 })",
        holds: "state.n < 40",
      }),
    );
    expect(outcome).toMatchObject({ verdict: "refuted", counterexample: { events: Array(40).fill(false) } });
  });

  test.each([
    ["a private field", "new Hidden(0)", "new Hidden(state.read() + 1)"],
    ["a closure", "hide(0)", "hide(state.read() + 1)"],
  ])("is refuted when its state is hidden in %s", async (_, initial, step) => {
    const hiding = `
      class Hidden { #n; constructor(n) { this.#n = n; } read() { return this.#n; } }
      const hide = (n) => ({ read: () => n });`;
    const law = invariantOf({
      state: "z.any()",
      event: "z.null()",
      initial,
      step,
      holds: "state.read() < 40",
    });
    expect(await outcomeOf(hiding + law)).toMatchObject({
      verdict: "refuted",
      counterexample: { events: Array(40).fill(null) },
    });
  });

  test.each([
    ["a set", "new Set()", "new Set([...state, event])", "![7, 300].every((n) => state.has(n))"],
    ["a bigint", "0n", "state * 1000n + BigInt(event)", "state !== 7300n"],
  ])("is refuted within its depth when its state is %s", async (_, initial, step, holds) => {
    const event = "z.int().min(0).max(400), depth: 2";
    const outcome = await outcomeOf(invariantOf({ state: "z.any()", event, initial, step, holds }));
    expect(outcome).toMatchObject({ verdict: "refuted", counterexample: { events: [7, 300] } });
  });
});
