// Pairs the tests of two runs by name, and groups them by how they stood and stand.
import { readFileSync, statSync } from "node:fs";
import path from "node:path";
import type { TestState } from "../../../model/workspace/verify.ts";
import { type TestCase, WITHIN } from "./report.ts";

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

/** Pairs, in their order, the tests that are still single and share a key. */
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
  // A name has more or fewer bearers than it had, so their order says nothing.
  pairing = pairBy(pairing, ([name, state]) => `${state} ${name}`);
  pairing = pairBy(pairing, ([name]) => name);
  // A name may hold a time, a port or an id.
  pairing = pairBy(pairing, ([name]) => name.replace(NUMBERS, (it) => (it.length > 3 ? "0" : it)), true);
  // It may hold a small number too. But a green "case 3" is no mended "case 2".
  const guessed = pairBy({ ...pairing, pairs: [] }, ([name]) => name.replace(NUMBERS, "0"), true);
  const isSwap = ([[, earlier], [, later]]: Pair): boolean => earlier === "red" && later === "green";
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
    addPrefixes(name, WITHIN);
    if (name.includes(WITHIN)) addPrefixes(name.slice(0, name.indexOf(WITHIN)), ".");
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
function isEmptied(name: string, cwd: string): boolean {
  try {
    return isFile(name, cwd) && /^\s*$|["']node:test["']/.test(readFileSync(path.resolve(cwd, name), "utf8"));
  } catch {
    return false;
  }
}

/** Leaves out those that are green both times. */
export function compare(before: TestCase[], after: TestCase[], cwd: string): TestGroup[] {
  const groups = new Map<string, TestGroup>();
  const add = (name: string, before: TestState, after: TestState): void => {
    if (before === "green" && after === "green") return;
    const key = `${before} ${after}`;
    const group = groups.get(key) ?? { before, after, count: 0, names: [] };
    if (++group.count <= MAX_NAMES) group.names.push(name);
    groups.set(key, group);
  };

  const { pairs, gone, fresh } = pairingOf(before, after);
  for (const [[, earlier], [name, state]] of pairs) {
    if (earlier === "red" && state === "green" && isEmptied(name, cwd)) add(name, earlier, "skipped");
    else add(name, earlier, state);
  }

  // A suite or a file is named as a test only while it fails by itself or is empty, so mending it loses nothing.
  // Node's names do not say which file holds a test.
  const [held, holds] = [holdersOf(before.filter(([, state]) => state !== "skipped")), holdersOf(after)];
  const isMended = (name: string): boolean => holds.has(name) || (fresh.length > 0 && isFile(name, cwd));
  for (const [name, state] of gone) if (!isMended(name)) add(name, state, "absent");
  for (const [name, state] of fresh) add(name, state === "red" && held.has(name) ? "green" : "absent", state);
  return [...groups.values()];
}
