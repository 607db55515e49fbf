// `lawful laws FILE`, in a folder with nothing installed.
import { expect, test } from "vitest";
import { project } from "../support/project.ts";

const HEAD = 'import { invariant, law, machine } from "lawful/laws";\nimport { z } from "zod";\n';
const TRUE_LAW = `${HEAD}export const mine = law({ says: "it is itself", forAll: { x: z.int() }, holds: ({ x }) => x === x });`;

const verdictsOf = (lines: { name: string; verdict: string }[]) =>
  Object.fromEntries(lines.map(({ name, verdict }) => [name, verdict]));

const PASSING = `${HEAD}import assert from "node:assert/strict";
import { Count, plus } from "lawful/model";
import { match } from "ts-pattern";
import { half } from "./half.js";

const seen = [];
seen.push(structuredClone(new URL("file:///").protocol));
assert.equal(seen.length, 1);

export const halves = law({
  says: "half is no more",
  forAll: { x: Count, up: z.boolean() },
  holds: ({ x, up }) => half(x) <= match(up).with(true, () => plus(x, 1)).otherwise(() => x),
});
export const spelt = law({ says: "short", forAll: { b: z.boolean() }, holds: ({ b }) => String(b).length < 6 });
export const sums = law({
  says: "a sum of digits is not negative",
  forAll: { xs: z.array(z.int().min(0).max(9)) },
  holds: ({ xs }) => xs.reduce((sum, x) => sum + x, 0) >= 0,
});
export const roots = law({ says: "a root is small", forAll: { x: Count }, holds: ({ x }) => Math.sqrt(x) <= x });

const door = machine({
  setting: z.int().min(1),
  state: z.object({ door: z.enum(["open", "shut"]), inside: z.int().min(0) }),
  event: z.enum(["enter", "leave", "open", "shut"]),
  initial: () => ({ door: "shut", inside: 0 }),
  step: (room, state, event) => {
    if (event === "open") return { state: { ...state, door: "open" } };
    if (event === "shut") return { state: { ...state, door: "shut" } };
    if (event === "leave") return { state: { ...state, inside: Math.max(0, state.inside - 1) } };
    return { state: state.inside < room ? { ...state, inside: state.inside + 1 } : state };
  },
});
export const never_overfull = invariant(door, {
  says: "the room is never overfull",
  ghost: z.enum(["new", "used"]),
  start: () => "new",
  track: ({ ghost, event }) => (event === "enter" ? "used" : ghost),
  holds: ({ setting, state }) => state.inside <= setting,
});
`;

test("laws that hold exit 0, and each says what was done", async () => {
  const { lawful } = await project([], {
    "mine.ts": `\uFEFF${PASSING.replaceAll("\n", "\r\n")}`,
    "half.ts": "export const half = (n: number) => Math.floor(n / 2);",
  });
  const { stdout } = (await lawful("laws", "mine.ts", "--allow-sampled")).exits(0);

  expect(stdout.split("\n").map((line) => line.trim().replace(/ +/g, " "))).toEqual([
    "proved halves: half is no more",
    "exhaustive spelt: short",
    "bounded sums: a sum of digits is not negative",
    "every case whose lists have up to 5 items",
    "sampled roots: a root is small",
    expect.stringMatching(/^mine\.ts:23: Math\.sqrt is not read; use /),
    "proved never_overfull: the room is never overfull",
    "",
    "5 laws: 2 proved, 1 exhaustive, 1 bounded, 1 sampled",
    "",
  ]);
});

test("a sampled law exits 1 unless samples are allowed", async () => {
  const { lawful } = await project([], {
    "mine.ts": TRUE_LAW.replace("x === x", 'String(x) !== "73400321"'),
  });
  expect((await lawful("laws", "mine.ts")).exits(1).stdout).toMatch(/1 sampled\n.*--allow-sampled/);
});

const MIXED = `${TRUE_LAW}
import { traceLaw } from "lawful/laws";
export const watched = traceLaw({ says: "", holds: () => true });`;

test("a trace law beside a law is named as not checked", async () => {
  const { lawful } = await project([], { "mine.ts": MIXED });
  const { stdout } = (await lawful("laws", "mine.ts")).exits(0);
  expect(stdout).toMatch(/not checked +watched: .*replay --laws.*\n\n2 laws: 1 proved, 1 not checked/);
  expect((await lawful("laws", "mine.ts", "--only", "watched")).exits(2).stderr).toMatch(
    /watched is not checked/,
  );
});

test("a law that is nested, exported by default or not wrapped is not passed over", async () => {
  const wrong = '{ says: "", forAll: { b: z.boolean() }, holds: ({ b }) => b }';
  const { lawful } = await project([], {
    "mine.js": `${TRUE_LAW} export const group = { again: mine, list: [law(${wrong})] }; export default law(${wrong});`,
    "bare.js": `${TRUE_LAW} export const bare = ${wrong};`,
  });
  expect(verdictsOf((await lawful("laws", "mine.js", "--json")).exits(1).lines)).toEqual({
    mine: "proved",
    default: "refuted",
    "group.list.0": "refuted",
  });
  const { lines } = (await lawful("laws", "bare.js", "--json")).exits(1);
  expect(verdictsOf(lines)).toEqual({ mine: "proved", bare: "not_checked" });
});

const FAILING = `${HEAD}
export const refuted = law({ says: "", forAll: { x: z.bigint() }, holds: ({ x }) => x < 1000n });
export const vacuous = law({ says: "", forAll: { x: z.int() }, given: ({ x }) => x < x, holds: () => false });
export const unknown = law({ says: "", forAll: { x: z.int() }, holds: ({ x }) => x + 1 >= x });
export const not_inductive = invariant(
  machine({ setting: z.null(), state: z.int(), event: z.null(), initial: () => 0, step: (_, n) => ({ state: n + 1 }) }),
  { says: "", holds: () => true },
);`;

test.each([
  ["refuted", { counterexample: { x: "1000n" } }],
  ["vacuous", {}],
  ["unknown", { reason: expect.stringContaining("mine.js:6:") }],
  ["not_inductive", { counterexample: { state: Number.MAX_SAFE_INTEGER } }],
])("a law that is %s exits 1, in a .js file too", async (verdict, more) => {
  const { lawful } = await project([], { "mine.js": FAILING });
  const { lines } = (await lawful("laws", "mine.js", "--only", verdict, "--json")).exits(1);
  expect(lines).toMatchObject([{ type: "law", name: verdict, verdict, file: "mine.js", ...more }]);
});

test("a .js file is run as JavaScript, where a < b > (c) compares", async () => {
  const source = TRUE_LAW.replace("x === x", "{ const f = () => true; return f < x > (1); }");
  const { lawful } = await project([], { "mine.js": source });
  expect(verdictsOf((await lawful("laws", "mine.js", "--json")).exits(1).lines)).toEqual({ mine: "refuted" });
});

test.each([
  ["a syntax error", `${HEAD}export const = 1;`, ["mine.ts"], /mine\.ts:3: /],
  ["a misspelt input", TRUE_LAW.replace("({ x })", "({ y: x })"), ["mine.ts"], /mine\.ts:3: Property 'y'/],
  ["a throw as the file loads", 'throw new Error("boom");', ["mine.ts"], /mine\.ts throws as it loads: boom/],
  ["a missing file", "", ["other.ts"], /other\.ts is not a file/],
  ["a file without laws", "export const x = 1;", ["mine.ts"], /no law is exported by mine\.ts/],
  ["an unknown --only", TRUE_LAW, ["mine.ts", "--only", "mien"], /the nearest is "mine"/],
])("%s exits 2 and is named", async (_, source, args, message) => {
  const { lawful } = await project([], { "mine.ts": source });
  const { stdout, stderr } = (await lawful("laws", ...args)).exits(2);
  expect(stderr).toMatch(message);
  expect(stdout).toBe("");
});
