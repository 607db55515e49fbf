// Checks the facts about files and tests against the lists of names that were journaled with them.

import * as z from "zod";
import type { TextRef } from "../../../model/session/schema/facts.ts";
import type { InputOf } from "../../../model/session/schema/inputs.ts";
import type { TestState } from "../../../model/workspace/verify.ts";
import { holdsMask } from "../../base/secrets/secrets.ts";
import { NAME_SEPARATOR, TEST_SCRIPT, TestCase } from "../../features/verify/report.ts";
import { checkEqual, checkRange, type Mismatch, type TextOf } from "./mismatch.ts";
import { type JournaledSetup, jsonOf } from "./setup.ts";

/** A group names this many of its tests, or all. */
const NAMES_LISTED = 200;

const Names = z.array(z.string());
const TestList = z.object({ tests: z.array(TestCase).default([]) });

function namesIn(ref: TextRef, textOf: TextOf): string[] {
  return Names.parse(jsonOf(textOf(ref), "the names"));
}

/** Each path has one entry in `facts`, and the rules pair them by their places. */
export function checkPaths(
  rule: string,
  path: string,
  facts: unknown[],
  paths: TextRef,
  textOf: TextOf,
): Mismatch[] {
  const fact = { rule, path: `${path}.length`, source: "the list of paths" };
  return checkEqual(fact, facts.length, namesIn(paths, textOf).length);
}

type Group = InputOf<"suite">["groups"][number];

function total(groups: readonly Group[], isCounted: (group: Group) => boolean): number {
  return groups.reduce((sum, group) => sum + (isCounted(group) ? group.count : 0), 0);
}

/** The groups leave out the tests that were green both times, and only a new test can account for a lost one. */
function checkGroups(
  { run, groups, roster }: InputOf<"suite">,
  before: TestCase[],
  textOf: TextOf,
): Mismatch[] {
  const fact = (what: string) => ({
    rule: "verify",
    path: `groups (${what})`,
    source: "the roster of tests",
  });
  const count = (tests: TestCase[], state: TestState): number =>
    tests.filter(([, it]) => it === state).length;
  if (roster !== undefined) {
    const { tests } = TestList.parse(jsonOf(textOf(roster), "the tests"));
    const isFailedStep = ({ count, after, names }: Group): boolean =>
      count === 1 &&
      after === "red" &&
      namesIn(names, textOf)[0]?.startsWith(TEST_SCRIPT + NAME_SEPARATOR) === true;
    const named = groups.filter((group) => !isFailedStep(group));
    return (["green", "red", "skipped"] as const).flatMap((state) =>
      checkEqual(
        fact(`${state} tests`),
        total(named, ({ after }) => after === state),
        count(tests, state),
      ),
    );
  }
  const wereRed = total(groups, (group) => group.before === "red");
  const found = checkRange(fact("tests that were red"), wereRed, { most: count(before, "red") });
  // A report that could not be read in full counts no tests.
  if (run.tests === 0) return found;
  const stayedGreen = run.tests - total(groups, ({ after }) => after !== "absent");
  const wereGreen = stayedGreen + total(groups, (group) => group.before === "green");
  const least = groups.some((group) => group.before === "absent") ? 0 : count(before, "green");
  return [
    ...found,
    ...checkRange(fact("tests that stayed green"), stayedGreen, { most: count(before, "green") }),
    ...checkRange(fact("tests that were green"), wereGreen, { least }),
  ];
}

/** `roster` is the one that the run was started with. */
export function checkSuite(
  suite: InputOf<"suite">,
  roster: string | undefined,
  setup: JournaledSetup,
  textOf: TextOf,
): Mismatch[] {
  const { run, groups } = suite;
  const { verify } = setup.settings;
  const command = textOf(run.command);
  const ofCommand = {
    rule: "verify",
    path: "run.command",
    source: "the journaled settings",
    isMasked: holdsMask(command),
  };
  const ofExit = { rule: "verify", path: "run.exit_code", source: "its timeout" };
  return [
    ...(verify === "auto" ? [] : checkEqual(ofCommand, command, verify)),
    ...(run.timed_out ? checkEqual(ofExit, run.exit_code, null) : []),
    ...groups.flatMap(({ count, names }, index) => {
      const { length } = namesIn(names, textOf);
      const fact = { rule: "verify", path: `groups.${index}.count`, source: "the names that it lists" };
      return checkRange(fact, count, { least: length, most: length < NAMES_LISTED ? length : Infinity });
    }),
    ...checkGroups(suite, TestList.parse(jsonOf(roster ?? "{}", "the tests")).tests, textOf),
  ];
}
