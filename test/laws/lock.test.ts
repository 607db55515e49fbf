// The lock file notices each way of weakening a law, and nothing that leaves its meaning alone.
import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { createMachine } from "xstate";
import * as z from "zod";
import { digestOf } from "../../.tools/law-digest.ts";
import { chartDiagram } from "../../.tools/law-docs.ts";
import { type LockedLaw, lockDifferences } from "../../.tools/law-lock.ts";
import { scratchFolder } from "../support/project.ts";

const FILES = {
  "laws/mine.ts": `
    import { rule, other } from "../model/rule.ts";
    import { isSmall as fits } from "./helpers/index.ts";
    import * as all from "./whole.ts";
    const LIMIT = 1000, { floor } = { floor: -5 };
    class Counter { next(n) { return n + 1; } }
    export const mine = law({
      says: "small",
      forAll: { x: Count },
      given: ({ x, y: z }) => x < LIMIT && x !== "a",
      holds: ({ x }) => fits(rule(x)) && (x > floor || all.never(new Counter())) && x !== null,
    });
    export const session = sessionLaw<number>({ says: "once", start: 0, holds: (seen) => seen < 2, track: (seen) => all.never(seen) });
    export const unrelated = law({ says: "", forAll: {}, holds: () => 7 > 6 });`,
  "laws/helpers/index.ts": 'export * from "./small.ts";',
  "laws/helpers/small.ts":
    "const most = () => 64; export function isSmall(n) { return n <= most(); } export const spare = 3;",
  "laws/whole.ts": "export const never = () => false;",
  "model/rule.ts": "export const rule = (x) => x % 60;",
};

function digestAfter(from = "", to = "", name = "mine", schema: z.ZodType = z.int().min(0)): string {
  const root = scratchFolder();
  expect(Object.values(FILES).join()).toContain(from);
  for (const [file, text] of Object.entries(FILES)) {
    fs.mkdirSync(path.dirname(path.join(root, file)), { recursive: true });
    fs.writeFileSync(path.join(root, file), text.replace(from, to));
  }
  return digestOf(root, "laws/mine.ts", name, { forAll: { x: schema } });
}

describe("a law's digest", () => {
  test.each([
    ["holds", "fits(rule(x)) &&", "fits(rule(x)) ||"],
    ["given", "x < LIMIT", "x <= LIMIT"],
    ["a literal", "x !== null", "x !== true"],
    ["grouping", "(x > floor || all.never(new Counter()))", "x > floor || all.never(new Counter())"],
    ["a default in place of a name", "y: z", "y = z"],
    ["a constant", "1000", "10"],
    ["a sign in a destructured constant", "-5", "+5"],
    ["a class", "n + 1", "n + 2"],
    ["a helper's helper, behind a re-export", "64", "640"],
    ["a file that is imported whole", "() => false", "() => true"],
    ["the rule that a name stands for", "{ rule, other }", "{ other as rule }"],
  ])("changes with %s", (_, from, to) => {
    expect(digestAfter(from, to)).not.toBe(digestAfter());
  });

  test("changes with a schema that is declared elsewhere", () => {
    expect(digestAfter("", "", "mine", z.int().min(0).max(5))).not.toBe(digestAfter());
  });

  test.each([
    ["start: 0", "start: -9"],
    ["seen < 2", "seen < 3"],
    ["() => false", "() => 0"],
  ])("of a session law changes with %s", (from, to) => {
    expect(digestAfter(from, to, "session")).not.toBe(digestAfter("", "", "session"));
  });

  test.each([
    ["layout and comments", "x < LIMIT &&", "(x\n  < /* why */ LIMIT) && // and\n"],
    ["quotes", '"a"', "'a'"],
    ["the spelling of a number", "1000", "1_000"],
    ["types", "isSmall(n) { return n <=", "isSmall<T>(n: number): boolean { return (n as number) <="],
    ["its wording, which is locked as it is", '"small",', '"tiny", restates: true,'],
    ["another law", "7 > 6", "true"],
    ["a helper that it does not use", "spare = 3", "spare = 4"],
    ["the rule that it is about", "x % 60", "x % 50"],
  ])("does not change with %s", (_, from, to) => {
    expect(digestAfter(from, to)).toBe(digestAfter());
  });
});

test("the worlds' digest changes with a file that their list does not import", () => {
  const digestWith = (fairness: string): string => {
    const root = scratchFolder();
    fs.mkdirSync(path.join(root, "laws"));
    fs.writeFileSync(path.join(root, "laws/worlds.ts"), "export const WORLDS = [];");
    fs.writeFileSync(path.join(root, "laws/fairness.ts"), `export const mayRepeat = () => ${fairness};`);
    return digestOf(root, "laws/worlds.ts", "worlds_reach_everything", undefined);
  };
  expect(digestWith("false")).not.toBe(digestWith("true"));
  expect(digestWith("(true)")).toBe(digestWith("true"));
});

test("each difference from the lock is named, with how to accept it", () => {
  const law: LockedLaw = { name: "a", says: "holds", verdict: "proved", digest: "1", file: "laws/x.ts" };
  const locked = [law, { ...law, name: "b" }, { ...law, name: "c" }];
  expect(lockDifferences(locked, locked.toReversed())).toEqual([]);
  const current = [
    { ...law, verdict: "bounded", bound: "short lists" },
    { ...law, name: "c", digest: "2", says: "may hold" },
    { ...law, name: "d" },
  ];
  expect(lockDifferences(locked, current)).toEqual([
    "b (laws/x.ts): it is locked, but was dropped",
    'a (laws/x.ts): its verdict was "proved" and is "bounded"',
    'a (laws/x.ts): its bound was none and is "short lists"',
    "c (laws/x.ts): its code, a helper in laws/ or a schema has changed",
    'c (laws/x.ts): its wording was "holds" and is "may hold"',
    "d (laws/x.ts): it is new, and not locked",
    'If this is meant, run "npm run laws:docs" and commit laws/laws.lock with the change.',
  ]);
});

test("a chart is drawn with its nested states, and the transitions of the whole", () => {
  const chart = createMachine({
    id: "door",
    initial: "shut",
    on: { BREAK: ".broken" },
    states: {
      shut: { on: { PUSH: "open", PULL: "open" } },
      open: { initial: "ajar", states: { ajar: { on: { PUSH: "wide" } }, wide: {} } },
      broken: { on: { BREAK: "shut" } },
    },
  });
  expect(chartDiagram(chart).split("\n").slice(2, -1)).toEqual([
    "  [*] --> shut",
    "  state open {",
    "    [*] --> open_ajar",
    "    open_ajar --> open_wide: PUSH",
    "  }",
    "  shut --> open: PUSH, PULL",
    "  shut --> broken: BREAK",
    "  open --> broken: BREAK",
    "  broken --> shut: BREAK",
  ]);
});
