// The translator against V8. A function stands as a law's `holds`, and its whole result is compared.

import fc from "fast-check";
import { describe, expect, test } from "vitest";
import * as z from "zod";
import type { Law } from "../../laws/law.ts";
import { IDS_KEPT } from "../../model/python/frames.ts";
import { type Literal, readShape } from "../../proofs/prover/domain.ts";
import { type Subject, subjectsOf } from "../../proofs/prover/index.ts";
import { TermInterpreter } from "../../proofs/prover/smt/interpret.ts";
import { find } from "../../proofs/prover/smt/solver.ts";
import {
  and,
  constant,
  equal,
  int,
  not,
  type Scalar,
  type Term,
  type Unknown,
} from "../../proofs/prover/smt/terms.ts";
import { declarationOf } from "../../proofs/prover/source/declaration.ts";
import { anyHazard } from "../../proofs/prover/symbolic/context.ts";
import { anyValue, concrete, sizesOf } from "../../proofs/prover/symbolic/inputs.ts";
import { fixedList, sameContent } from "../../proofs/prover/symbolic/lists.ts";
import { callPart } from "../../proofs/prover/symbolic/parts.ts";
import { listValue, literal, record, type Value } from "../../proofs/prover/symbolic/values.ts";
import { translated } from "../../proofs/prover/translated.ts";
import { HAZARDOUS, INPUTS, PRELUDE, SAFE } from "./corpus.ts";
import { randomBodies } from "./programs.ts";
import { allRules, lawCalling } from "./rules.ts";
import { IMPORTS, programOf } from "./support.ts";

const RUNS = 200;
const LONGEST = 4;
const MAX_LIST_LENGTH = 2n ** 32n - 1n;
const STRINGS = ["", "x", "y", "xy", "yx", "x/y", "xxyy", "x😀😀", "\ud83d", '"\\u{41}'];
const DICE = fc.sample(fc.noBias(fc.nat()), { seed: 1, numRuns: 100_003 });

async function translate(source: string) {
  const [subject] = subjectsOf(await programOf({ "mine.ts": IMPORTS + source })) as Subject<Law>[];
  const { domain, inexact } = readShape(subject.law.forAll);
  const read = translated(subject, inexact, (translation) => {
    const inputs = anyValue(domain, "x", translation.listBound);
    const written = declarationOf(subject.program, subject.module, subject.name);
    const result = callPart(translation, written, "holds", [inputs]) ?? [];
    return { law: subject.law, inputs, result, hazard: anyHazard(translation.hazards) };
  });
  if ("outside" in read) throw new Error(read.outside);
  return read.formulas;
}

type Formulas = Awaited<ReturnType<typeof translate>>;

/** Mostly small values, and now and then a middling or an extreme one. */
function draw({ sort, range: { min, max } }: Unknown, die: number): Scalar {
  if (sort === "String") return STRINGS[die % STRINGS.length];
  const [low, high] = [min ?? -(2n ** 70n), max ?? 2n ** 70n];
  const [kind, offset] = [die % 8, BigInt(die >> 3)];
  // Interpreting a full ring of ids takes gigabytes, so it is drawn as short as any other list.
  if (max === MAX_LIST_LENGTH || max === BigInt(IDS_KEPT)) return offset % BigInt(LONGEST + 1);
  if (high - low < 12n) return low + (offset % (high - low + 1n));
  if (kind === 0) return high - (offset % 3n);
  if (kind === 1) return low + (offset % 3n);
  const reach = kind === 2 ? 50_000n : 5n;
  return (low > -reach ? low : -reach) + (offset % (2n * reach));
}

/** One assignment of the unknowns, and what V8 does with it. */
function trial({ law, inputs, hazard }: Formulas, run: number) {
  const drawn = new Map<string, Scalar>();
  const withIndex = (index: number) =>
    new TermInterpreter((unknown, indexes) => {
      if (/^i\d/.test(unknown.name)) return BigInt(index);
      const key = `${unknown.name} ${indexes}`;
      if (!drawn.has(key)) drawn.set(key, draw(unknown, DICE[(run * 101 + drawn.size) % DICE.length]));
      return drawn.get(key) as Scalar;
    });
  const known = withIndex(0);
  const values = concrete(inputs, known) as Record<string, unknown>;
  // A hazard inside a list's callback is at some index.
  const flagged = Array.from({ length: LONGEST }, (_, index) => withIndex(index)).some((at) =>
    at.isTrue(hazard),
  );
  try {
    return { known, values, flagged, returned: exact(law.holds(values)), wentWrong: false };
  } catch {
    return { known, values, flagged, returned: undefined, wentWrong: true };
  }
}

/** Turns -0 into 0, which nothing in the subset can tell apart, and throws on an unsafe number. */
function exact(value: unknown): unknown {
  if (typeof value === "number" && !Number.isSafeInteger(value)) throw new Error("not a safe integer");
  if (typeof value !== "object" || value === null) return value === 0 ? 0 : value;
  if (Array.isArray(value)) return value.map(exact);
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, exact(field)]));
}

function compareWithV8(formulas: Formulas) {
  const trials = Array.from({ length: RUNS }, (_, run) => trial(formulas, run));
  expect(
    trials.filter(({ wentWrong, flagged }) => wentWrong && !flagged).map(({ values }) => values),
  ).toEqual([]);
  const clean = trials.filter(({ flagged }) => !flagged);
  for (const { known, values, returned } of clean)
    expect({ values, returned: concrete(formulas.result, known) }).toStrictEqual({ values, returned });
  return { clean, wentWrong: trials.filter(({ wentWrong }) => wentWrong).length };
}

function symbolic(value: unknown): Value {
  if (typeof value !== "object" || value === null) return literal(value as Literal);
  if (Array.isArray(value)) return listValue(fixedList(value.map(symbolic)));
  return record(Object.fromEntries(Object.entries(value).map(([key, field]) => [key, symbolic(field)])));
}

/** That each unknown under `term` has its value in `known`, apart from lists' items. */
function pins(term: Term, known: TermInterpreter, seen = new Set<Term>()): Term[] {
  if (seen.has(term)) return [];
  seen.add(term);
  if (term.op === "unknown" && term.args.length === 0)
    return [equal(term, term.sort === "Int" ? int(known.integer(term)) : constant(known.string(term)))];
  return term.args.flatMap((arg) => pins(arg, known, seen));
}

const inCorpus = (body: string) => `${PRELUDE}
  export const f = law({ says: "", forAll: ${INPUTS},
    holds: ({ a, b, big, flag, word, text, name, code, paths, maybe, part, shape, pair, xs, rows }) => ${body} });`;

describe("V8, the translation and Z3 agree on", () => {
  test.each(Object.entries(SAFE))("%s", async (_, body) => {
    const formulas = await translate(inCorpus(body));
    const { clean } = compareWithV8(formulas);
    expect(clean).toHaveLength(RUNS);
    const schema = z.strictObject(formulas.law.forAll);
    expect(clean.filter(({ values }) => !schema.safeParse(values).success)).toEqual([]);

    const { known, values, returned } = clean[7];
    const agrees = sameContent(symbolic(returned), formulas.result);
    const given = and(sameContent(symbolic(values), formulas.inputs), ...pins(agrees, known));
    expect(known.isTrue(given)).toBe(true);
    expect(await find(and(given, not(agrees)), () => null)).toEqual({ kind: "none" });
  });
});

describe("V8 and the translation agree on a random program", () => {
  test.each([...randomBodies(30, false), ...randomBodies(30, true)])("number %#", async (body) => {
    expect(compareWithV8(await translate(inCorpus(body))).clean, body).toHaveLength(RUNS);
  });
});

describe("a hazard is flagged wherever V8 throws or rounds, in", () => {
  test.each(Object.entries(HAZARDOUS))("%s", async (_, body) => {
    const formulas = await translate(inCorpus(body));
    const { clean, wentWrong } = compareWithV8(formulas);
    expect(clean.length).toBeGreaterThan(0);
    expect(wentWrong).toBeGreaterThan(0);

    const answer = await find(
      formulas.hazard,
      (known) => concrete(formulas.inputs, known),
      () => sizesOf(formulas.inputs).slice(0, 1),
    );
    if (answer.kind !== "found") throw new Error("Z3 found no input with the hazard");
    expect(() => exact(formulas.law.holds(answer.witness as Record<string, unknown>))).toThrow();
  });
});

/** These take functions, maps or recursive formulas. The prover must refuse them, so that nothing is proved of them. */
const OUTSIDE_THE_SUBSET =
  `command tool reads writes programsNamed implies labelOf keyMaker compile atomTruth matchTruth timesOf
  evaluate leavesOf isExactly memoryAfter passOf conditionTruth userCodeOf judge`.split(/\s+/);
const isOutside = ({ name }) => OUTSIDE_THE_SUBSET.includes(name);

test.each(allRules().filter(isOutside))("the prover refuses the policy function $name", async (rule) => {
  await expect(async () => translate(lawCalling(rule))).rejects.toThrow(/can be made for|only has effects/);
});

describe("V8 and the translation agree on the rule", () => {
  test.each(allRules().filter((rule) => !isOutside(rule)))("$name", async (rule) => {
    const formulas = await translate(lawCalling(rule));
    expect(compareWithV8(formulas).clean.length).toBeGreaterThan(RUNS / 2);
  });
});
