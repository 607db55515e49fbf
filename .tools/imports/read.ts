// Lists the source files and what each imports.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import ts from "typescript";

export interface Import {
  from: string;
  /** A path from the root, or a package's name. */
  target: string;
  isPackage: boolean;
  /** False for `import()` and `import type`, which load nothing at start-up. */
  isEager: boolean;
}

export function sourceFiles(root: string): string[] {
  return ["model", "laws", "proofs", "engine", "docs"]
    .filter((folder) => existsSync(path.join(root, folder)))
    .flatMap((folder) =>
      readdirSync(path.join(root, folder), { recursive: true }).map((name) => `${folder}/${name}`),
    )
    .filter((file) => /\.(tsx?|mjs)$/.test(file))
    .sort();
}

export function importsOf(root: string, from: string): Import[] {
  const text = readFileSync(path.join(root, from), "utf8");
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
    if (ts.isImportTypeNode(node) && ts.isLiteralTypeNode(node.argument)) add(node.argument.literal, false);
    if (ts.isCallExpression(node) && node.expression.kind === ts.SyntaxKind.ImportKeyword)
      add(node.arguments[0], false);
    ts.forEachChild(node, visit);
  };
  visit(ts.createSourceFile(from, text, ts.ScriptTarget.Latest));
  return imports;
}
