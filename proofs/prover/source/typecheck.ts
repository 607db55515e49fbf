// Type-checks a user's law files, so that a misspelt field is an error and not a puzzling counterexample.
import path from "node:path";
import type * as Ts from "typescript";
import { shownPath } from "./outside.ts";
import { LoadError, SHIPPED_PACKAGES, SHIPPED_SOURCES } from "./program.ts";
import { ts } from "./ts.ts";

/** Node's own types need not be installed, and a spread over a law's parts gets the prover's own refusal. */
const TOLERATED = [2580, 2584, 2591, 2783];

const OPTIONS: Ts.CompilerOptions = {
  target: ts.ScriptTarget.ES2023,
  lib: ["lib.es2024.d.ts"],
  module: ts.ModuleKind.ESNext,
  moduleResolution: ts.ModuleResolutionKind.Bundler,
  strict: true,
  noImplicitAny: false,
  allowImportingTsExtensions: true,
  allowJs: true,
  skipLibCheck: true,
  noEmit: true,
  types: [],
};

function hostFor(root: string): Ts.CompilerHost {
  const host = ts.createCompilerHost(OPTIONS);
  const cache = ts.createModuleResolutionCache(root, (name) => name, OPTIONS);
  host.jsDocParsingMode = ts.JSDocParsingMode.ParseNone;
  host.resolveModuleNameLiterals = (literals, importer) =>
    literals.map(({ text }) => {
      const shipped = Object.entries(SHIPPED_SOURCES).find(([name]) => name === text)?.[1];
      const from = SHIPPED_PACKAGES.test(text) ? path.join(root, "package.json") : importer;
      return ts.resolveModuleName(shipped ? path.join(root, shipped) : text, from, OPTIONS, host, cache);
    });
  return host;
}

export function typecheck(root: string, files: string[]): void {
  const program = ts.createProgram(files, OPTIONS, hostFor(root));
  for (const source of files.flatMap((file) => program.getSourceFile(file) ?? [])) {
    const diagnostics = [
      ...program.getSyntacticDiagnostics(source),
      ...program.getSemanticDiagnostics(source),
    ];
    const first = diagnostics.find(({ code }) => !TOLERATED.includes(code));
    if (first === undefined) continue;
    const { line } = source.getLineAndCharacterOfPosition(first.start ?? 0);
    const message = ts.flattenDiagnosticMessageText(first.messageText, " ");
    throw new LoadError(`${shownPath(source.fileName)}:${line + 1}: ${message}`);
  }
}
