// The translator against V8. A function stands as a law's `holds`, and its whole result is compared.

import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { Law } from "../../laws/law.ts";
import * as model from "../../model/index.ts";
import { type Literal, readShape } from "../../proofs/prover/domain.ts";
import { type Subject, subjectsOf } from "../../proofs/prover/index.ts";
import { Interpreter, type Scalar } from "../../proofs/prover/smt/interpret.ts";
import { find } from "../../proofs/prover/smt/solver.ts";
import { and, equal, int, not, type Term, type Unknown } from "../../proofs/prover/smt/terms.ts";
import { declarationOf } from "../../proofs/prover/source/declaration.ts";
import { ts } from "../../proofs/prover/source/ts.ts";
import { sourceFilesIn } from "../../proofs/prover/subjects.ts";
import { anyHazard } from "../../proofs/prover/symbolic/context.ts";
import { anyValue, concrete } from "../../proofs/prover/symbolic/inputs.ts";
import { listOf, sameContent } from "../../proofs/prover/symbolic/lists.ts";
import { callPart } from "../../proofs/prover/symbolic/parts.ts";
import { list, literal, record, type Value } from "../../proofs/prover/symbolic/values.ts";
import { translated } from "../../proofs/prover/translated.ts";
import { ROOT } from "../support/project.ts";
import { HAZARDOUS, INPUTS, PRELUDE, SAFE } from "./corpus.ts";
import { IMPORTS, programOf } from "./support.ts";

const RUNS = 200;
const LONGEST = 4;
const MAX_LIST_LENGTH = 2n ** 32n - 1n;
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
function draw({ min, max }: Unknown["range"], die: number): bigint {
  const [low, high] = [min ?? -(2n ** 70n), max ?? 2n ** 70n];
  const [kind, offset] = [die % 8, BigInt(die >> 3)];
  // Interpreting a full ring of ids takes gigabytes, so it is drawn as short as any other list.
  if (max === MAX_LIST_LENGTH || max === BigInt(model.IDS_KEPT)) return offset % BigInt(LONGEST + 1);
  // A string is a code, and these few belong to strings that the corpus has named.
  if (min === 0n && max === null) return offset % 4n;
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
    new Interpreter((unknown, indexes) => {
      if (/^i\d/.test(unknown.name)) return BigInt(index);
      const key = `${unknown.name} ${indexes}`;
      if (!drawn.has(key)) drawn.set(key, draw(unknown.range, DICE[(run * 101 + drawn.size) % DICE.length]));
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
  if (Array.isArray(value)) return list(listOf(value.map(symbolic)));
  return record(Object.fromEntries(Object.entries(value).map(([key, field]) => [key, symbolic(field)])));
}

/** That each unknown under `term` has its value in `known`, apart from lists' items. */
function pins(term: Term, known: Interpreter, seen = new Set<Term>()): Term[] {
  if (seen.has(term)) return [];
  seen.add(term);
  if (term.op === "unknown" && term.args.length === 0) return [equal(term, int(known.integer(term)))];
  return term.args.flatMap((arg) => pins(arg, known, seen));
}

const inCorpus = (body: string) => `${PRELUDE}
  export const f = law({ says: "", forAll: ${INPUTS},
    holds: ({ a, b, big, flag, word, text, maybe, part, shape, pair, xs, rows }) => ${body} });`;

describe("V8, the translation and Z3 agree on", () => {
  test.each(Object.entries(SAFE))("%s", async (_, body) => {
    const formulas = await translate(inCorpus(body));
    const { clean } = compareWithV8(formulas);
    expect(clean).toHaveLength(RUNS);

    const { known, values, returned } = clean[7];
    const agrees = sameContent(symbolic(returned), formulas.result);
    const given = and(sameContent(symbolic(values), formulas.inputs), ...pins(agrees, known));
    expect(known.isTrue(given)).toBe(true);
    expect(await find(and(given, not(agrees)), () => null)).toEqual({ kind: "none" });
  });
});

describe("a hazard is flagged wherever V8 throws or rounds, in", () => {
  test.each(Object.entries(HAZARDOUS))("%s", async (_, body) => {
    const formulas = await translate(inCorpus(body));
    const { clean, wentWrong } = compareWithV8(formulas);
    expect(clean.length).toBeGreaterThan(0);
    expect(wentWrong).toBeGreaterThan(0);

    const answer = await find(formulas.hazard, (known) => concrete(formulas.inputs, known));
    if (answer.kind !== "found") throw new Error("Z3 found no input with the hazard");
    expect(() => exact(formulas.law.holds(answer.witness as Record<string, unknown>))).toThrow();
  });
});

/** A parameter's type is a number, a boolean, or named after its schema. */
function schemaOf(type: string): string {
  if (type.endsWith(" | null")) return `${schemaOf(type.slice(0, -" | null".length))}.nullable()`;
  if (type.endsWith("[]")) return `z.array(${schemaOf(type.replace(/^readonly |\[\]$/g, ""))})`;
  const schema = {
    number: "model.Count",
    boolean: "z.boolean()",
    string: "z.string()",
    bigint: "z.bigint()",
  }[type];
  if (schema === undefined && !(type in model))
    throw new Error(`lawful/model exports no schema named ${type}`);
  return schema ?? `model.${type}`;
}

/** A chart is enumerated instead. */
function rulesIn(name: string) {
  const text = fs.readFileSync(path.join(ROOT, "model", name), "utf8");
  if (text.includes('from "xstate"')) return [];
  return ts
    .createSourceFile(name, text, ts.ScriptTarget.Latest, true)
    .statements.filter(ts.isFunctionDeclaration)
    .map((node) => ({
      name: node.name?.text ?? "",
      types: node.parameters.map(({ type }) => type?.getText() ?? ""),
    }))
    .filter(({ name }) => name in model);
}

describe("V8 and the translation agree on the rule", () => {
  const files = sourceFilesIn(path.join(ROOT, "model")).filter((name) => !name.startsWith("session/"));
  test.each(files.flatMap(rulesIn))("$name", async ({ name, types }) => {
    const formulas = await translate(`import * as model from "lawful/model";
      export const f = law({ says: "", forAll: { args: z.tuple([${types.map(schemaOf)}]) },
        holds: ({ args }) => model.${name}(${types.map((_, index) => `args[${index}]`)}) });`);
    expect(compareWithV8(formulas).clean.length).toBeGreaterThan(RUNS / 2);
  });
});
