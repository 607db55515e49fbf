// The bounded search takes every step, and tells states apart by their content.
import { expect, test } from "vitest";
import { outcomeOf } from "./support.ts";

const searched = (initial: string, step: string, parts: string, before = "") => `${before}
  export const mine = invariant(
    machine({
      setting: z.null(), state: z.any(), event: z.int().min(0).max(60), depth: 2,
      initial: () => (${initial}), step: (_, s, e) => ({ state: (${step}) }),
    }),
    { says: "", ${parts} },
  );`;

test("a step that returns its state still moves the ghost", async () => {
  const ghost = "ghost: z.array(z.int()), start: () => [], track: ({ ghost, event }) => [...ghost, event]";
  const outcome = await outcomeOf(
    searched("{}", "s", `${ghost}, holds: ({ ghost }) => ghost.join() !== "37,53"`),
  );
  expect(outcome).toMatchObject({ verdict: "refuted", counterexample: { events: [37, 53] } });
});

// Only 37 and then 53 break it, and after 37 the state differs from the first in the named way alone.
test.each([
  ["NaN and null", "null", "NaN", "Number.isNaN(s.v)"],
  ["undefined and null in a list", "[null]", "[undefined]", "s.v[0] === undefined"],
  ["a key that is undefined", "{}", "{ k: undefined }", '"k" in s.v'],
  ["zero's sign", "0", "-0", "Object.is(s.v, -0)"],
  ["a date and its text", "new Date(0).toJSON()", "new Date(0)", "s.v instanceof Date"],
  ["a map that appears later", "{}", "new Map([[1, 2]])", "s.v.size === 1"],
  ["a bigint that appears later", "1", "1n", "s.v === 1n"],
  ["two symbols of one name", 'Symbol("a")', "A", "s.v === A"],
  ["a private field", "new Box(0)", "new Box(1)", "s.v.read() === 1"],
  ["a cycle", "loop(0)", "loop(1)", "s.v.self.n === 1"],
])("states that differ by %s are two states", async (_, first, second, isSecond) => {
  const before = `const A = Symbol("a"); const loop = (n) => { const o = { n }; o.self = o; return o; };
    class Box { #n; constructor(n) { this.#n = n; } read() { return this.#n; } }`;
  const step = `{ v: e === 37 ? ${second} : ${first}, bad: e === 53 && ${isSecond} }`;
  const outcome = await outcomeOf(
    searched(`{ v: ${first}, bad: false }`, step, "holds: ({ state }) => !state.bad", before),
  );
  expect(outcome).toMatchObject({ verdict: "refuted", counterexample: { events: [37, 53] } });
});

const LOG = "class Log { #all = []; push(e) { this.#all.push(e); } join() { return this.#all.join(); } }";

test.each([
  ["a list", "[]", "s.push(e), s", "state.join()"],
  ["a set", "new Set()", "s.add(e)", "[...state].join()"],
  ["a part of a new object", "{ all: [] }", "s.all.push(e), { ...s }", "state.all.join()"],
  ["a private field", "new Log()", "s.push(e), s", "state.join()"],
])("a step that changes %s in place is searched like any other", async (_, initial, step, text) => {
  const outcome = (not: string) =>
    outcomeOf(searched(initial, step, `holds: ({ state }) => ${text} !== "${not}"`, LOG));
  expect(await outcome("37,53")).toMatchObject({ verdict: "refuted", counterexample: { events: [37, 53] } });
  expect(await outcome("never")).toMatchObject({ verdict: "bounded" });
});

test("a step that changes a shared first state is never bounded", async () => {
  const outcome = await outcomeOf(
    searched("START", "s.n += e, s", "holds: () => true", "const START = { n: 0 };"),
  );
  expect(outcome).toMatchObject({ verdict: "unknown", reason: expect.stringContaining("two results") });
});
