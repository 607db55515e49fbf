// The laws that a set of files export, each with the proofs that go with it.
import { readdirSync } from "node:fs";
import path from "node:path";
import { type ExportedLaw, lawsAmong, UNUSABLE } from "../../laws/exported.ts";
import type { Invariant, Law, Proof } from "../../laws/law.ts";
import type { Eventually, SessionLaw } from "../../laws/session-law.ts";
import type { Policy } from "../../model/policies/definition.ts";
import type { Module } from "./source/modules.ts";
import { shownPath, sourceLocation } from "./source/outside.ts";
import { LoadError, type Program } from "./source/program.ts";

interface Exported {
  module: Module;
  name: string;
}

export interface Subject<Kind extends Law | Invariant = Law | Invariant> extends Exported {
  program: Program;
  law: Kind;
  proofs: Exported[];
}

/** A problem with a law as a whole, after the place where the law is declared. */
export function atDeclaration({ module, name }: Exported, problem: string): string {
  const binding = module.exported(name);
  return `${sourceLocation(binding?.kind === "declared" ? binding.node : module.source)}: ${problem}`;
}

/** The rule or law files of a folder and its subfolders, as paths from that folder. */
export function sourceFilesIn(folder: string): string[] {
  return readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".ts"))
    .sort();
}

/** The folders of proofs/ that hold tools, and no lemmas. */
const TOOL_FOLDERS = ["prover", "checker", "mutants"];

/** Every file of laws and lemmas, at any depth, so that none goes unchecked. */
export function shippedFiles(root: string): string[] {
  const filesIn = (folder: string): string[] =>
    sourceFilesIn(path.join(root, folder))
      .filter((name) => folder === "laws" || !TOOL_FOLDERS.includes(name.split(path.sep)[0] ?? ""))
      .map((name) => path.join(root, folder, name));
  return [...filesIn("laws"), ...filesIn("proofs")];
}

function missingPart(law: Law | Invariant): string | undefined {
  const needs = { says: typeof law.says === "string", holds: typeof law.holds === "function" };
  const more =
    law.kind === "lawful.law"
      ? { forAll: typeof law.forAll === "object" && law.forAll !== null }
      : {
          initial: typeof law.machine?.initial === "function",
          step: typeof law.machine?.step === "function",
        };
  return Object.entries({ ...needs, ...more }).find(([, isThere]) => !isThere)?.[0];
}

function problemWith(law: Law | Invariant): string | undefined {
  const missing = missingPart(law);
  if (missing !== undefined) return `lacks ${missing}`;
  if (law.kind === "lawful.law") return undefined;
  const { depth = 1 } = law.machine;
  if (!Number.isSafeInteger(depth) || depth < 1)
    return `has a depth of ${depth}; give a whole number above 0`;
  // A ghost that nothing tracks never changes, so any promise about it would hold.
  const absent = (["ghost", "start", "track"] as const).filter((part) => law[part] === undefined);
  if (absent.length === 0 || absent.length === 3) return undefined;
  return `lacks ${absent.join(" and ")}; ghost, start and track go together, so give all three or none`;
}

function exportsOf(program: Program): (ExportedLaw & { module: Module })[] {
  return program.files.flatMap(({ module, exports }) => {
    // A module's exports come in alphabetical order, and laws read best in the order written.
    const offsetOf = (name: string): number => module.source.text.indexOf(`const ${name} `);
    const written = Object.entries(exports).sort(([a], [b]) => offsetOf(a) - offsetOf(b));
    return lawsAmong(written).map((found) => ({ ...found, module }));
  });
}

/** A law about sessions, which is for proofs/checker/. */
export interface SessionSubject extends Exported {
  law: SessionLaw | Eventually;
}

export function sessionSubjectsOf(program: Program): SessionSubject[] {
  return exportsOf(program).flatMap(({ module, name, kind, value }) =>
    kind === "session-law" || kind === "eventually"
      ? [{ module, name, law: value as SessionLaw | Eventually }]
      : [],
  );
}

export interface PolicySubject extends Exported {
  policy: Policy;
}

export function policySubjectsOf(program: Program): PolicySubject[] {
  return exportsOf(program).flatMap(({ module, name, kind, value }) =>
    kind === "policy" ? [{ module, name, policy: value as Policy }] : [],
  );
}

/** An export that the prover cannot check. */
export interface Unchecked extends Exported {
  reason: string;
  /** False for a law that another command checks. */
  isMistake: boolean;
}

export function uncheckedIn(program: Program): Unchecked[] {
  return exportsOf(program).flatMap(({ module, name, kind }) => {
    const reason =
      kind === "trace-law"
        ? 'it is a trace law; check it against a run, with "lawful replay --laws"'
        : UNUSABLE[kind];
    return reason === undefined ? [] : [{ module, name, reason, isMistake: kind !== "trace-law" }];
  });
}

export function subjectsOf(program: Program): Subject[] {
  const exported = exportsOf(program);
  const proofs = exported.filter(({ kind }) => kind === "proof");
  const laws = exported.filter(({ kind }) => kind === "law" || kind === "invariant");

  const stray = proofs.find(({ value }) => !laws.some((law) => law.value === (value as Proof).of));
  if (stray)
    throw new LoadError(
      `${shownPath(stray.module.source.fileName)}: ${stray.name} proves a law that these files do not export`,
    );

  return laws.map(({ module, name, value }) => {
    const law = value as Law | Invariant;
    const problem = problemWith(law);
    if (problem) throw new LoadError(`${shownPath(module.source.fileName)}: ${name} ${problem}`);
    return {
      program,
      module,
      name,
      law,
      proofs: proofs.filter((proof) => (proof.value as Proof).of === law),
    };
  });
}
