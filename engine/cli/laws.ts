// `laws`: checks the shipped laws, or those of a user's files.
import { realpathSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { inspect } from "node:util";
import { closest } from "fastest-levenshtein";
import type * as Prover from "../../proofs/prover/index.ts";
import { badInput } from "../errors.ts";
import { packageUrl } from "../package.ts";
import { counted } from "../text.ts";
import { print, printJson } from "./output.ts";

export interface LawsFlags {
  json?: boolean;
  only?: string[];
}

function existingFile(name: string): string {
  if (statSync(name, { throwIfNoEntry: false })?.isFile()) return realpathSync(name);
  throw badInput(`${name} is not a file; name a TypeScript file that exports laws`);
}

async function load(prover: typeof Prover, given: string[]): Promise<Prover.Subject[]> {
  const root = realpathSync(fileURLToPath(packageUrl(".")));
  const files = given.length === 0 ? prover.shippedFiles(root) : [...new Set(given.map(existingFile))];
  try {
    // The solver starts up on other threads meanwhile. If it cannot, the first question says so.
    prover.loadSolver().catch(() => {});
    if (given.length > 0) prover.typecheck(root, files);
    return prover.subjectsOf(await prover.loadProgram(root, files));
  } catch (error) {
    throw error instanceof prover.LoadError ? badInput(error.message) : error;
  }
}

function chosen(subjects: Prover.Subject[], files: string[], only: string[] | undefined): Prover.Subject[] {
  if (subjects.length === 0)
    throw badInput(`no law is exported by ${files.join(", ")}; write export const NAME = law({...})`);
  const names = subjects.map(({ name }) => name);
  const stranger = only?.find((name) => !names.includes(name));
  if (stranger !== undefined)
    throw badInput(`no law is named "${stranger}"; the nearest is "${closest(stranger, names)}"`);
  return subjects.filter(({ name }) => only?.includes(name) ?? true);
}

/** JSON has no bigint. */
function jsonSafe(value: unknown): unknown {
  const text = JSON.stringify(value, (_, part: unknown) => (typeof part === "bigint" ? `${part}n` : part));
  return JSON.parse(text);
}

function printOutcome({ name, law }: Prover.Subject, outcome: Prover.Outcome, passes: boolean): void {
  const { verdict, bound, reason, counterexample } = outcome;
  const tone = passes ? (verdict === "sampled" ? "warning" : "good") : "bad";
  print(`${verdict.padEnd(13)} ${name}: ${law.says}`, tone);
  const example =
    counterexample === undefined
      ? undefined
      : inspect(counterexample, { depth: null, breakLength: 90, compact: 6 });
  for (const detail of [bound, reason, example])
    if (detail !== undefined) print(detail.replace(/^/gm, " ".repeat(14)));
}

export async function laws(files: string[], { json, only }: LawsFlags): Promise<number> {
  const prover = await import("../../proofs/prover/index.ts");
  const tally = new Map<string, number>();
  const subjects = chosen(await load(prover, files), files, only);
  let failures = 0;
  for (const subject of subjects) {
    const outcome = await prover.check(subject);
    // Samples are not enough for the engine's own promises.
    const passes = prover.passes(outcome.verdict) && (files.length > 0 || outcome.verdict !== "sampled");
    if (!passes) failures += 1;
    tally.set(outcome.verdict, (tally.get(outcome.verdict) ?? 0) + 1);
    const file = prover.shownPath(subject.module.source.fileName);
    if (json)
      printJson(jsonSafe({ type: "law", name: subject.name, says: subject.law.says, ...outcome, file }));
    else printOutcome(subject, outcome, passes);
  }
  if (!json)
    print(
      `\n${counted(subjects.length, "law")}: ${[...tally].map(([verdict, count]) => `${count} ${verdict}`).join(", ")}`,
    );
  return failures === 0 ? 0 : 1;
}
