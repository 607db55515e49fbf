// Checks that imports point the way that docs/internals/architecture.md says.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import ts from "typescript";

interface Import {
  from: string;
  /** A path from the root, or a package's name. */
  target: string;
  isPackage: boolean;
  /** False for `import()` and `import type`, which load nothing at start-up. */
  isEager: boolean;
}

const EFFECTS = /^engine\/(providers|tools|process|mcp|kernel|workspace|verify)\//;
const PURE_PACKAGES = /^(zod|ts-pattern|xstate)(\/|$)/;

function faultOf({ from, target, isPackage, isEager }: Import): string | null {
  const [home, goal] = [from, target].map((file) => file.split("/")[0]);
  if (home === "model" || home === "laws") {
    const allowed = isPackage ? PURE_PACKAGES.test(target) : goal === "model" || goal === home;
    return allowed ? null : `${home}/ imports only itself, model/, zod, ts-pattern and xstate`;
  }
  if (isPackage) return null;
  if (home === "docs") return goal === "docs" ? null : "examples import only the public API";
  if (home === "proofs")
    return /^(proofs|laws|model)\//.test(target) ? null : "proofs/ imports only laws/ and model/";

  if (goal === "laws" || goal === "proofs") {
    if (!/^engine\/(audit|apps\/cli)\//.test(from))
      return "only engine/audit/ and engine/apps/cli/ import laws/ and proofs/";
    return isEager && from.startsWith("engine/apps/cli/")
      ? "engine/apps/cli/ loads laws/ and proofs/ on demand"
      : null;
  }
  if (!/^(engine\/|model\/|package\.json$)/.test(target)) return "engine/ imports only itself and model/";
  if (EFFECTS.test(from) && /^engine\/(loop|journal|session)\//.test(target)) {
    return "an effect returns an observation, and knows neither the loop nor the journal";
  }
  return null;
}

function importsOf(root: string, from: string): Import[] {
  const source = ts.createSourceFile(
    from,
    readFileSync(path.join(root, from), "utf8"),
    ts.ScriptTarget.Latest,
  );
  const imports: Import[] = [];
  const add = (specifier: ts.Node | undefined, isEager: boolean): void => {
    if (specifier === undefined || !ts.isStringLiteralLike(specifier)) return;
    const isPackage = !specifier.text.startsWith(".");
    const target = isPackage ? specifier.text : path.join(path.dirname(from), specifier.text);
    imports.push({ from, target, isPackage, isEager });
  };
  const visit = (node: ts.Node): void => {
    if (ts.isImportDeclaration(node))
      add(node.moduleSpecifier, node.importClause?.phaseModifier === undefined);
    if (ts.isExportDeclaration(node)) add(node.moduleSpecifier, !node.isTypeOnly);
    if (ts.isCallExpression(node) && node.expression.kind === ts.SyntaxKind.ImportKeyword)
      add(node.arguments[0], false);
    ts.forEachChild(node, visit);
  };
  visit(source);
  return imports;
}

const root = process.argv[2] ?? ".";
const files = ["model", "laws", "proofs", "engine", "docs"]
  .filter((folder) => existsSync(path.join(root, folder)))
  .flatMap((folder) =>
    readdirSync(path.join(root, folder), { recursive: true }).map((name) => `${folder}/${name}`),
  )
  .filter((file) => /\.(ts|mjs)$/.test(file));

const faults = files
  .flatMap((file) => importsOf(root, file))
  .flatMap((found) =>
    faultOf(found) === null ? [] : [`${found.from} imports ${found.target}: ${faultOf(found)}`],
  );

console.log(
  [...faults, `${files.length} files checked, ${faults.length} imports point the wrong way`].join("\n"),
);
process.exitCode = faults.length === 0 ? 0 : 1;
