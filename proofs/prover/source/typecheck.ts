// Type-checks a user's law files, so that a misspelt field is an error and not a puzzling counterexample.
import path from "node:path";
import type * as Ts from "typescript";
import { shownPath } from "./outside.ts";
import { LoadError, SHIPPED_PACKAGES, SHIPPED_SOURCES } from "./program.ts";
import { ts } from "./ts.ts";

/** Node's own types need not be installed, and a spread over a law's parts gets the prover's own refusal. */
const TOLERATED = [2580, 2584, 2591, 2783];

const UNKNOWN_NAME = [2304, 2552];

const OPTIONS: Ts.CompilerOptions = {
  target: ts.ScriptTarget.ES2023,
  lib: ["lib.es2024.d.ts"],
  module: ts.ModuleKind.ESNext,
  moduleResolution: ts.ModuleResolutionKind.Bundler,
  strict: true,
  allowImportingTsExtensions: true,
  allowJs: true,
  skipLibCheck: true,
  noEmit: true,
  types: [],
};

const WITH_WEB_GLOBALS = { ...OPTIONS, lib: ["lib.es2024.d.ts", "lib.webworker.d.ts"] };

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

function isTolerated({ code }: Ts.Diagnostic): boolean {
  // Codes from 7000 are about types that were left out.
  return TOLERATED.includes(code) || (code >= 7000 && code < 8000);
}

function firstError(root: string, files: string[], options: Ts.CompilerOptions): Ts.Diagnostic | undefined {
  const program = ts.createProgram(files, options, hostFor(root));
  return files
    .flatMap((file) => program.getSourceFile(file) ?? [])
    .flatMap((source) => [
      ...program.getSyntacticDiagnostics(source),
      ...program.getSemanticDiagnostics(source),
    ])
    .find((diagnostic) => !isTolerated(diagnostic));
}

export function typecheck(root: string, files: string[]): void {
  // JavaScript has no types to check, and loading it reports its syntax errors.
  const typed = files.filter((file) => !/\.m?js$/.test(file));
  const first = typed.length === 0 ? undefined : firstError(root, typed, OPTIONS);
  // Globals such as structuredClone and URL take time to declare, so only a file that lacks a name gets them.
  const error =
    first && UNKNOWN_NAME.includes(first.code) ? firstError(root, typed, WITH_WEB_GLOBALS) : first;
  if (error?.file === undefined) return;
  const { line } = error.file.getLineAndCharacterOfPosition(error.start ?? 0);
  const message = ts.flattenDiagnosticMessageText(error.messageText, " ");
  throw new LoadError(`${shownPath(error.file.fileName)}:${line + 1}: ${message}`);
}
