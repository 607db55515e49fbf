// The laws that a set of files export, each with the proofs that go with it.
import { readdirSync } from "node:fs";
import path from "node:path";
import type { Invariant, Law, Proof } from "../../laws/law.ts";
import type { Module } from "./source/modules.ts";
import { placeOf, shownPath } from "./source/outside.ts";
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
  return `${placeOf(binding?.kind === "declared" ? binding.node : module.source)}: ${problem}`;
}

/** Every file directly in laws/ and proofs/, so that none goes unchecked. */
export function shippedFiles(root: string): string[] {
  const filesIn = (folder: string): string[] =>
    readdirSync(path.join(root, folder))
      .filter((name) => name.endsWith(".ts"))
      .sort()
      .map((name) => path.join(root, folder, name));
  return [...filesIn("laws"), ...filesIn("proofs")];
}

function kindOf(value: unknown): unknown {
  return typeof value === "object" && value !== null && "kind" in value ? value.kind : null;
}

function missingPart(law: Law | Invariant): string | undefined {
  const needs = { says: typeof law.says === "string", holds: typeof law.holds === "function" };
  const more =
    law.kind === "lawful.law"
      ? { forAll: typeof law.forAll === "object" && law.forAll !== null }
      : { initial: typeof law.machine.initial === "function", step: typeof law.machine.step === "function" };
  return Object.entries({ ...needs, ...more }).find(([, isThere]) => !isThere)?.[0];
}

export function subjectsOf(program: Program): Subject[] {
  const exported = program.files.flatMap(({ module, exports }) => {
    // A module's exports come in alphabetical order, and laws read best in the order written.
    const offsetOf = (name: string): number => module.source.text.indexOf(`const ${name} `);
    const names = Object.keys(exports).sort((a, b) => offsetOf(a) - offsetOf(b));
    return names.map((name) => ({ module, name, value: exports[name] }));
  });
  const proofs = exported.filter(({ value }) => kindOf(value) === "lawful.proof");
  const laws = exported.filter(
    ({ value }) => kindOf(value) === "lawful.law" || kindOf(value) === "lawful.invariant",
  );

  const stray = proofs.find(({ value }) => !laws.some((law) => law.value === (value as Proof).of));
  if (stray)
    throw new LoadError(
      `${shownPath(stray.module.source.fileName)}: ${stray.name} proves a law that these files do not export`,
    );

  return laws.map(({ module, name, value }) => {
    const law = value as Law | Invariant;
    const missing = missingPart(law);
    if (missing) throw new LoadError(`${shownPath(module.source.fileName)}: ${name} lacks ${missing}`);
    return {
      program,
      module,
      name,
      law,
      proofs: proofs.filter((proof) => (proof.value as Proof).of === law),
    };
  });
}
