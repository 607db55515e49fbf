// `laws`: checks the shipped laws, or those of a user's files.
import { readFileSync, realpathSync, statSync } from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { inspect } from "node:util";
import { closest } from "fastest-levenshtein";
import type * as Checker from "../../../proofs/checker/index.ts";
import type { PolicyOutcome } from "../../../proofs/checker/policies/index.ts";
import type * as Prover from "../../../proofs/prover/index.ts";
import { badInput } from "../../base/errors.ts";
import { packageUrl } from "../../base/package.ts";
import { counted } from "../../base/text.ts";
import { print, printJson } from "./output.ts";

export interface LawsFlags {
  json?: boolean;
  only?: string[];
  allowSampled?: boolean;
  quick?: boolean;
  compare?: string[];
}

function existingFile(name: string): string {
  if (statSync(name, { throwIfNoEntry: false })?.isFile()) return realpathSync(name);
  throw badInput(`${name} is not a file; name a TypeScript file that exports laws`);
}

const packageRoot = (): string => realpathSync(fileURLToPath(packageUrl(".")));

interface Loaded {
  subjects: Prover.Subject[];
  sessions: Prover.SessionSubject[];
  /** Those to check, and those in force, which `--only` leaves as they are. */
  policies: Prover.PolicySubject[];
  inForce: Prover.PolicySubject[];
  unchecked: Prover.Unchecked[];
}

async function load(prover: typeof Prover, given: string[]): Promise<Loaded> {
  const root = packageRoot();
  const files = given.length === 0 ? prover.shippedFiles(root) : [...new Set(given.map(existingFile))];
  try {
    // The solver starts up on other threads meanwhile, if it looks needed. If it cannot, the first question says so.
    if (files.some((file) => /\b(law|invariant)\(/.test(readFileSync(file, "utf8"))))
      prover.loadSolver().catch(() => {});
    if (given.length > 0) prover.typecheck(root, files);
    const program = await prover.loadProgram(root, files);
    const policies = given.length === 0 ? [] : prover.policySubjectsOf(program);
    // A file that a run would not load, as for a wrong example, must not pass here.
    for (const file of new Set(policies.map(({ module }) => module.source.fileName)))
      await (await import("../../audit/trace-laws.ts")).loadPolicies(file);
    return {
      policies,
      inForce: policies,
      subjects: prover.subjectsOf(program),
      sessions: prover.sessionSubjectsOf(program),
      unchecked: prover.uncheckedIn(program),
    };
  } catch (error) {
    throw error instanceof prover.LoadError ? badInput(error.message) : error;
  }
}

function chosen(loaded: Loaded, files: string[], only: string[] | undefined): Loaded {
  const { subjects, sessions, policies, unchecked } = loaded;
  const notChecked = ({ name, reason }: Prover.Unchecked): string => `${name} is not checked: ${reason}`;
  const names = [...subjects, ...sessions, ...policies].map(({ name }) => name);
  if (names.length === 0) {
    const none = `no law is exported by ${files.join(", ")}; write export const NAME = law({...})`;
    throw badInput([none, ...unchecked.map(notChecked)].join(". "));
  }
  if (only === undefined) return loaded;
  const asked = unchecked.find(({ name }) => only.includes(name));
  if (asked !== undefined) throw badInput(notChecked(asked));
  const unknown = only.find((name) => !names.includes(name));
  if (unknown !== undefined)
    throw badInput(`no law is named "${unknown}"; the nearest is "${closest(unknown, names)}"`);
  const isAsked = ({ name }: { name: string }): boolean => only.includes(name);
  return {
    ...loaded,
    subjects: subjects.filter(isAsked),
    sessions: sessions.filter(isAsked),
    policies: policies.filter(isAsked),
    unchecked: [],
  };
}

/** JSON has no bigint. */
function jsonSafe(value: unknown): unknown {
  const text = JSON.stringify(value, (_, part: unknown) => (typeof part === "bigint" ? `${part}n` : part));
  return JSON.parse(text);
}

interface Verdict {
  name: string;
  says: string;
  file: string;
  outcome: Prover.Outcome | Checker.SessionOutcome | PolicyOutcome;
}

function stepsInWords(steps: Checker.StoryStep[], before: Checker.StoryStep[]): string[] {
  return steps.flatMap(({ says, at_ms, events }, index) => {
    const waitedMs = at_ms - ((steps[index - 1] ?? before.at(-1))?.at_ms ?? 0);
    return [
      `${before.length + index + 1}. ${says}${waitedMs > 0 ? ` (${waitedMs / 1000} s later)` : ""}.`,
      ...events.map(
        ({ sequence, type, about, marked }) =>
          `${marked ? ">>" : "  "}${String(sequence).padStart(4)} ${type}${about && ` (${about})`}`,
      ),
    ];
  });
}

function storyInWords(story: NonNullable<PolicyOutcome["counterexample"]>): string {
  if ("history" in story) return story.history.map((step, index) => `${index + 1}. ${step}`).join("\n");
  const { world, steps, loop } = story;
  const ending =
    loop?.length === 0
      ? ["And then nothing more has to happen."]
      : ["And then this repeats forever:", ...stepsInWords(loop ?? [], steps)];
  return [`In the world "${world}":`, ...stepsInWords(steps, []), ...(loop ? ending : [])].join("\n");
}

function detailsOf(outcome: Verdict["outcome"]): (string | undefined)[] {
  const { bound, reason } = outcome;
  if ("states" in outcome) {
    const { states, counterexample } = outcome;
    return [
      bound && states > 0 ? `${bound}: ${states.toLocaleString("en")} states` : bound,
      reason,
      counterexample && storyInWords(counterexample),
    ];
  }
  const { counterexample } = outcome;
  const options = { depth: null, breakLength: 90, compact: 6 };
  return [bound, reason, counterexample === undefined ? undefined : inspect(counterexample, options)];
}

function printVerdict({ name, says, outcome }: Verdict, passes: boolean): void {
  const tone = passes ? (outcome.verdict === "sampled" ? "warning" : "good") : "bad";
  print(`${outcome.verdict.padEnd(13)} ${name}: ${says}`, tone);
  for (const detail of detailsOf(outcome))
    if (detail !== undefined) print(detail.replace(/^/gm, " ".repeat(14)));
}

function aboutPolicy({ name, policy, module }: Prover.PolicySubject): Omit<Verdict, "outcome"> {
  return { name, says: policy.says, file: module.source.fileName };
}

/** The search of sessions runs on other threads while this one proves the other laws, so its verdicts come last. */
async function* verdictsOn(
  prover: typeof Prover,
  { subjects, sessions, policies, inForce }: Loaded,
  options: Pick<Checker.CheckOptions, "worlds" | "measuresCoverage">,
): AsyncGenerator<Verdict> {
  const root = packageRoot();
  const about = ({ name, law, module }: Prover.Subject | Prover.SessionSubject) => {
    return { name, says: law.says, file: module.source.fileName };
  };
  const checker = sessions.length === 0 ? null : await import("../../../proofs/checker/index.ts");
  const laws = sessions.map((subject) => ({ ...about(subject), law: subject.law }));
  const placed = inForce.map(({ name, policy, module }) => ({ name, policy, file: module.source.fileName }));
  const search = await checker?.startChecking({ root, laws, policies: placed, ...options });
  if (policies.length > 0) {
    const check = (await import("../../../proofs/checker/policies/index.ts")).policyChecker(inForce);
    for (const subject of policies) yield { ...aboutPolicy(subject), outcome: check(subject) };
  }
  for (const subject of subjects) yield { ...about(subject), outcome: await prover.check(subject) };
  if (!checker || !search) return;

  const { outcomes, coverage } = await search.done;
  for (const [index, subject] of sessions.entries())
    yield { ...about(subject), outcome: outcomes[index] as Checker.SessionOutcome };
  if (coverage)
    yield { ...checker.COVERAGE, file: path.join(root, checker.COVERAGE.file), outcome: coverage };
}

/** One verdict for each old policy: whether the new ones are at least as strict. */
async function compare(
  prover: typeof Prover,
  files: string[],
  oldFiles: string[],
  json = false,
): Promise<number> {
  if (files.length === 0)
    throw badInput("--compare needs the new policies too: lawful laws NEW --compare OLD");
  const [{ policies: next }, { policies: old }] = [await load(prover, files), await load(prover, oldFiles)];
  if (old.length === 0)
    throw badInput(`no policy is exported by ${oldFiles.join(", ")}, so there is nothing to compare with`);
  const outcomes = (await import("../../../proofs/checker/policies/index.ts")).comparePolicies(next, old);
  for (const [index, subject] of old.entries()) {
    const { file, ...about } = aboutPolicy(subject);
    const outcome = outcomes[index] as PolicyOutcome;
    if (json) printJson({ type: "law", ...about, ...outcome, file: prover.shownPath(file) });
    else printVerdict({ ...about, file, outcome }, prover.passes(outcome.verdict));
  }

  const isSo = (wanted: string): boolean => outcomes.some(({ verdict }) => verdict === wanted);
  const verdict = isSo("refuted") ? "widens" : isSo("unknown") ? "unknown" : "narrows";
  const [one, other] = [files.join(", "), oldFiles.join(", ")];
  const words = {
    widens: `${one} allows what ${other} did not.`,
    unknown: `It is unknown whether ${one} allows what ${other} did not.`,
    narrows: `${one} allows nothing that ${other} refused or asked about.`,
  };
  const ok = verdict === "narrows";
  if (json) printJson({ type: "comparison", ok, verdict });
  else print(`\n${words[verdict]}`, ok ? "good" : "bad");
  return ok ? 0 : 1;
}

export async function lawsCommand(files: string[], flags: LawsFlags): Promise<number> {
  const { json, only, allowSampled, quick } = flags;
  const prover = await import("../../../proofs/prover/index.ts");
  if (flags.compare !== undefined) return compare(prover, files, flags.compare, json);
  const loaded = chosen(await load(prover, files), files, only);
  const { unchecked } = loaded;
  const tally = new Map<string, number>();
  let failures = 0;
  const measuresCoverage = files.length === 0 && only === undefined && !quick;
  for await (const verdict of verdictsOn(prover, loaded, {
    worlds: quick ? "small" : undefined,
    measuresCoverage,
  })) {
    const { name, says, outcome, file } = verdict;
    // Samples are never enough for the engine's own promises.
    const passes = prover.passes(outcome.verdict, allowSampled && files.length > 0);
    if (!passes) failures += 1;
    tally.set(outcome.verdict, (tally.get(outcome.verdict) ?? 0) + 1);
    if (json) printJson(jsonSafe({ type: "law", name, says, ...outcome, file: prover.shownPath(file) }));
    else printVerdict(verdict, passes);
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
    const total = [...tally.values()].reduce((sum, count) => sum + count);
    print(`\n${counted(total, "law")}: ${counts}`);
    if (tally.has("sampled") && !allowSampled)
      print(
        "A sampled law may be false. Rewrite it as its reason says, or accept samples with --allow-sampled.",
        "bad",
      );
  }
  return failures === 0 ? 0 : 1;
}
