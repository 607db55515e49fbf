// `laws`: checks the shipped laws, or those of a user's files.
import { realpathSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { inspect } from "node:util";
import { closest } from "fastest-levenshtein";
import type * as Prover from "../../../proofs/prover/index.ts";
import { badInput } from "../../base/errors.ts";
import { packageUrl } from "../../base/package.ts";
import { counted } from "../../base/text.ts";
import { print, printJson } from "./output.ts";

export interface LawsFlags {
  json?: boolean;
  only?: string[];
  allowSampled?: boolean;
}

function existingFile(name: string): string {
  if (statSync(name, { throwIfNoEntry: false })?.isFile()) return realpathSync(name);
  throw badInput(`${name} is not a file; name a TypeScript file that exports laws`);
}

interface Loaded {
  subjects: Prover.Subject[];
  unchecked: Prover.Unchecked[];
}

async function load(prover: typeof Prover, given: string[]): Promise<Loaded> {
  const root = realpathSync(fileURLToPath(packageUrl(".")));
  const files = given.length === 0 ? prover.shippedFiles(root) : [...new Set(given.map(existingFile))];
  try {
    // The solver starts up on other threads meanwhile. If it cannot, the first question says so.
    prover.loadSolver().catch(() => {});
    if (given.length > 0) prover.typecheck(root, files);
    const program = await prover.loadProgram(root, files);
    return { subjects: prover.subjectsOf(program), unchecked: prover.uncheckedIn(program) };
  } catch (error) {
    throw error instanceof prover.LoadError ? badInput(error.message) : error;
  }
}

function chosen({ subjects, unchecked }: Loaded, files: string[], only: string[] | undefined): Loaded {
  const notChecked = ({ name, reason }: Prover.Unchecked): string => `${name} is not checked: ${reason}`;
  if (subjects.length === 0) {
    const none = `no law is exported by ${files.join(", ")}; write export const NAME = law({...})`;
    throw badInput([none, ...unchecked.map(notChecked)].join(". "));
  }
  if (only === undefined) return { subjects, unchecked };
  const asked = unchecked.find(({ name }) => only.includes(name));
  if (asked !== undefined) throw badInput(notChecked(asked));
  const names = subjects.map(({ name }) => name);
  const unknown = only.find((name) => !names.includes(name));
  if (unknown !== undefined)
    throw badInput(`no law is named "${unknown}"; the nearest is "${closest(unknown, names)}"`);
  return { subjects: subjects.filter(({ name }) => only.includes(name)), unchecked: [] };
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

export async function lawsCommand(files: string[], { json, only, allowSampled }: LawsFlags): Promise<number> {
  const prover = await import("../../../proofs/prover/index.ts");
  const { subjects, unchecked } = chosen(await load(prover, files), files, only);
  const tally = new Map<string, number>();
  let failures = 0;
  for (const subject of subjects) {
    const outcome = await prover.check(subject);
    // Samples are never enough for the engine's own promises.
    const passes = prover.passes(outcome.verdict, allowSampled && files.length > 0);
    if (!passes) failures += 1;
    tally.set(outcome.verdict, (tally.get(outcome.verdict) ?? 0) + 1);
    const file = prover.shownPath(subject.module.source.fileName);
    if (json)
      printJson(jsonSafe({ type: "law", name: subject.name, says: subject.law.says, ...outcome, file }));
    else printOutcome(subject, outcome, passes);
  }
  for (const { module, name, reason, isMistake } of unchecked) {
    if (isMistake) failures += 1;
    tally.set("not checked", unchecked.length);
    const file = prover.shownPath(module.source.fileName);
    if (json) printJson({ type: "law", name, verdict: "not_checked", reason, file });
    else print(`not checked   ${name}: ${reason}`, isMistake ? "bad" : "warning");
  }
  if (!json) {
    const counts = [...tally].map(([verdict, count]) => `${count} ${verdict}`).join(", ");
    print(`\n${counted(subjects.length + unchecked.length, "law")}: ${counts}`);
    if (tally.has("sampled") && !allowSampled)
      print(
        "A sampled law may be false. Rewrite it as its reason says, or accept samples with --allow-sampled.",
        "bad",
      );
  }
  return failures === 0 ? 0 : 1;
}
