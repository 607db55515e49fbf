import { describe, expect, test } from "vitest";
import { outcomeOf } from "./support.ts";

const lawOf = (parts: string) => `export const mine = law({ says: "", ${parts} });`;

const counter = (step: string, parts: string, more = "event: z.int().min(0).max(1e9)") => `
  export const mine = invariant(
    machine({ setting: z.null(), state: z.int().min(0), ${more}, initial: () => 0, step: (_, n, event) => ({ state: ${step} }) }),
    { says: "", ${parts} },
  );`;

const SUM = "xs.reduce((sum, x) => sum + x, 0)";
const DIGITS = "forAll: { xs: z.array(z.int().min(0).max(9)) }";

describe("a law", () => {
  test("about lists of any length is proved through map and every", async () => {
    const outcome = await outcomeOf(
      lawOf(`${DIGITS}, holds: ({ xs }) => xs.map((x) => x + 1).every((x) => x > 0)`),
    );
    expect(outcome.verdict).toBe("proved");
    expect(outcome.enumerated).toBeGreaterThan(0);
    expect(outcome.samples).toBeGreaterThan(0);
  });

  test("through a table of functions, in a file without semicolons, is proved", async () => {
    const table = "const up = (n) => n + 1\nconst RULES = { up, down: [(n) => n - 1] }\n";
    const parts = "forAll: { x: z.int32() }, holds({ x }) { return RULES.down[0](RULES.up(x)) === x }";
    expect((await outcomeOf(table + lawOf(parts))).verdict).toBe("proved");
  });

  test("that may round is unknown, with the line and an input", async () => {
    expect(await outcomeOf(lawOf("forAll: { x: z.int() },\nholds: ({ x }) => x + 1 >= x"))).toMatchObject({
      verdict: "unknown",
      reason: expect.stringMatching(/mine\.ts:2: this may pass 2\^53/),
      counterexample: { x: Number.MAX_SAFE_INTEGER },
    });
  });

  test("that may round at a list's later item names that line too", async () => {
    const parts =
      "forAll: { xs: z.array(z.int()) }, holds: ({ xs }) => xs.every((x, i) => i !== 2 || x + 1 >= x)";
    expect(await outcomeOf(lawOf(parts))).toMatchObject({
      verdict: "unknown",
      reason: expect.stringContaining("2^53"),
    });
  });

  test("that speaks only of lists beyond the bound is vacuous, whether or not a sample is that long", async () => {
    for (const length of [6, 30]) {
      const outcome = await outcomeOf(
        lawOf(`${DIGITS}, given: ({ xs }) => xs.length > ${length}, holds: ({ xs }) => ${SUM} < 200`),
      );
      expect(outcome).toMatchObject({ verdict: "vacuous", reason: expect.stringContaining("up to 5 items") });
    }
  });

  test("outside the subset is vacuous if no value of its finite domain satisfies given", async () => {
    const parts = 'forAll: { b: z.boolean() }, given: ({ b }) => String(b) === "", holds: () => false';
    expect((await outcomeOf(lawOf(parts))).verdict).toBe("vacuous");
  });

  test("outside the subset is unknown if no sample satisfies given", async () => {
    const parts = 'forAll: { x: z.int() }, given: ({ x }) => String(x) === "73400321", holds: () => false';
    expect((await outcomeOf(lawOf(parts))).verdict).toBe("unknown");
  });
});

describe("an invariant", () => {
  const BIT = "event: z.boolean()";
  test.each([
    ["exhaustive", counter("(n + Number(event)) % 9", "holds: ({ state }) => state < 9", BIT), {}],
    [
      "bounded",
      counter("n + 1", "holds: ({ state }) => state < 1000", `${BIT}, depth: 6`),
      { bound: "every trace of up to 6 events" },
    ],
    [
      "sampled",
      counter("n ^ event", "holds: ({ state }) => state >= 0"),
      { reason: expect.stringMatching(/mine\.ts:3: \^/) },
    ],
    [
      "refuted",
      counter("n + 1", "holds: ({ state }) => state < 6", `${BIT}, depth: 6`),
      { counterexample: { events: Array(6).fill(false) } },
    ],
    ["vacuous", counter("n", "given: ({ event }) => event < 0, holds: () => true"), {}],
    ["not_inductive", counter("n + 1", "holds: () => true"), { reason: expect.stringContaining("2^53") }],
    [
      "unknown",
      counter("n", "holds: () => true", "event: z.date()"),
      { reason: expect.stringContaining("a zod date") },
    ],
  ])("can be %s", async (verdict, source, more) => {
    expect(await outcomeOf(source)).toMatchObject({ verdict, ...more });
  });

  test.each([
    ["ghost: z.int(), start: () => 0", "", /lacks track/],
    ["track: () => 0", "", /lacks ghost and start/],
    ["given: () => true", ", depth: 2.5", /depth of 2.5/],
  ])("with %s%s is an error", async (parts, more, message) => {
    await expect(outcomeOf(counter("n", `${parts}, holds: () => true`, BIT + more))).rejects.toThrow(message);
  });

  test("is refuted by a trace that only the solver finds", async () => {
    const source = counter(
      "event === 73400321 + n ? Math.min(n + 1, 9) : n",
      "holds: ({ state }) => state < 2",
    );
    expect(await outcomeOf(source)).toMatchObject({
      verdict: "refuted",
      counterexample: { events: [73_400_321, 73_400_322], state: 2 },
    });
  });

  test("that is not inductive is proved with a lemma", async () => {
    const source = counter("n === 100 ? 0 : n + 2", "holds: ({ state }) => state <= 100");
    expect(await outcomeOf(source)).toMatchObject({
      verdict: "not_inductive",
      counterexample: { state: 99 },
    });
    const lemma = "export const even = proof(mine, { using: ({ state }) => state % 2 === 0 });";
    expect((await outcomeOf(source + lemma)).verdict).toBe("proved");
  });
});
