// Pairs the tests of two runs by name, and groups them by their states before and after.

import { readFileSync, statSync } from "node:fs";
import path from "node:path";
import { mayBeRenumbered, type TestFacts, testChangeOf } from "../../../model/workspace/test-changes.ts";
import type { TestState } from "../../../model/workspace/verify.ts";
import { NAME_SEPARATOR, type TestCase } from "./report.ts";

const MAX_NAMES = 200;
const NUMBERS = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d+(?:\.\d+)?/gi;

export interface TestGroup {
  before: TestState;
  after: TestState;
  count: number;
  names: string[];
}

type Pair = [before: TestCase, after: TestCase];

interface Pairing {
  pairs: Pair[];
  gone: TestCase[];
  fresh: TestCase[];
}

function grouped(tests: TestCase[], keyOf: (test: TestCase) => string): Map<string, TestCase[]> {
  const groups = new Map<string, TestCase[]>();
  for (const test of tests) {
    const key = keyOf(test);
    const group = groups.get(key) ?? [];
    group.push(test);
    groups.set(key, group);
  }
  return groups;
}

/** Pairs, in their order, the tests that are still unpaired and share a key. */
function pairBy(pairing: Pairing, keyOf: (test: TestCase) => string, onlyIfAsMany = false): Pairing {
  const candidates = grouped(pairing.gone, keyOf);
  const pairs = [...grouped(pairing.fresh, keyOf)].flatMap(([key, later]) => {
    const earlier = candidates.get(key) ?? [];
    if (onlyIfAsMany && earlier.length !== later.length) return [];
    return later.flatMap((test, index): Pair[] => (earlier[index] ? [[earlier[index], test]] : []));
  });
  const paired = new Set(pairs.flat());
  return {
    pairs: [...pairing.pairs, ...pairs],
    gone: pairing.gone.filter((test) => !paired.has(test)),
    fresh: pairing.fresh.filter((test) => !paired.has(test)),
  };
}

function pairingOf(before: TestCase[], after: TestCase[]): Pairing {
  let pairing = pairBy({ pairs: [], gone: before, fresh: after }, ([name]) => name, true);
  // The number of tests with this name changed, so their order says nothing.
  pairing = pairBy(pairing, ([name, state]) => `${state} ${name}`);
  pairing = pairBy(pairing, ([name]) => name);
  // A name may hold a time, a port or an id.
  pairing = pairBy(pairing, ([name]) => name.replace(NUMBERS, (it) => (it.length > 3 ? "0" : it)), true);
  // It may hold a small number too.
  const guessed = pairBy({ ...pairing, pairs: [] }, ([name]) => name.replace(NUMBERS, "0"), true);
  const isSwap = ([[, earlier], [, later]]: Pair): boolean => !mayBeRenumbered(earlier, later);
  const swaps = guessed.pairs.filter(isSwap);
  return {
    pairs: [...pairing.pairs, ...guessed.pairs.filter((pair) => !isSwap(pair))],
    gone: [...guessed.gone, ...swaps.map(([test]) => test)],
    fresh: [...guessed.fresh, ...swaps.map(([, test]) => test)],
  };
}

/** The names of the suites, files and Python modules that hold these tests. */
function holdersOf(tests: TestCase[]): Set<string> {
  const holders = new Set<string>();
  const addPrefixes = (name: string, separator: string): void => {
    for (let at = name.indexOf(separator); at > 0; at = name.indexOf(separator, at + 1))
      holders.add(name.slice(0, at));
  };
  for (const [name] of tests) {
    addPrefixes(name, NAME_SEPARATOR);
    if (name.includes(NAME_SEPARATOR)) addPrefixes(name.slice(0, name.indexOf(NAME_SEPARATOR)), ".");
  }
  return holders;
}

function isFile(name: string, cwd: string): boolean {
  try {
    return /\.[cm]?[jt]sx?$/.test(name) && statSync(path.resolve(cwd, name)).isFile();
  } catch {
    return false;
  }
}

/** Node names a file that holds no test as one green test, just as it does a script of plain assertions. */
function isEmptyFile(name: string, cwd: string): boolean {
  try {
    return isFile(name, cwd) && /^\s*$|["']node:test["']/.test(readFileSync(path.resolve(cwd, name), "utf8"));
  } catch {
    return false;
  }
}

/** Leaves out those that are green both times. */
export function compareRuns(before: TestCase[], after: TestCase[], cwd: string): TestGroup[] {
  const groups = new Map<string, TestGroup>();
  const add = (name: string, facts: TestFacts): void => {
    const change = testChangeOf(facts);
    if (change === null) return;
    const key = `${change.before} ${change.after}`;
    const group = groups.get(key) ?? { ...change, count: 0, names: [] };
    if (++group.count <= MAX_NAMES) group.names.push(name);
    groups.set(key, group);
  };

  const { pairs, gone, fresh } = pairingOf(before, after);
  const [held, holds] = [holdersOf(before.filter(([, state]) => state !== "skipped")), holdersOf(after)];
  const hasNewTests = fresh.length > 0;
  for (const [[, earlier], [name, state]] of pairs)
    add(name, { kind: "in_both", before: earlier, after: state, isEmptyFile: isEmptyFile(name, cwd) });
  for (const [name, state] of gone)
    add(name, {
      kind: "missing",
      before: state,
      holdsTestsNow: holds.has(name),
      isFile: isFile(name, cwd),
      hasNewTests,
    });
  for (const [name, state] of fresh)
    add(name, { kind: "new", after: state, heldTestsBefore: held.has(name) });
  return [...groups.values()];
}
