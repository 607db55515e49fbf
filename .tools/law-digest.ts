// A digest of what a law asks: its code, all that it uses from laws/, and the values that its schemas allow.
// Layout, comments and types do not count. Nor do the rules in model/, which are what the law is about.
import { hash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import type * as Ts from "typescript";
import type * as z from "zod";
import { readSchema, UnusableSchema } from "../proofs/prover/domain.ts";
import { boundNames } from "../proofs/prover/source/modules.ts";
import { ts, unwrapped } from "../proofs/prover/source/ts.ts";

/** The lock has these as they are. */
const DESCRIPTIONS = ["says", "restates"];

function isErased(node: Ts.Node): boolean {
  const isType =
    ts.isTypeNode(node) && !ts.isExpressionWithTypeArguments(node) && node.kind !== ts.SyntaxKind.NullKeyword;
  return (
    isType ||
    ts.isTypeParameterDeclaration(node) ||
    ts.isTypeAliasDeclaration(node) ||
    ts.isInterfaceDeclaration(node) ||
    node.kind === ts.SyntaxKind.ExportKeyword
  );
}

/** `{ a: b }` and `{ a = b }` have the same children, in different roles. */
function roleOf(parent: Ts.Node, child: Ts.Node): string {
  const holds = (part: unknown): boolean => part === child || (Array.isArray(part) && part.includes(child));
  return Object.entries(parent).find(([, part]) => holds(part))?.[0] ?? "";
}

function isReference(node: Ts.Identifier): boolean {
  return (
    ts.isShorthandPropertyAssignment(node.parent) ||
    !["name", "propertyName"].includes(roleOf(node.parent, node))
  );
}

/** The syntax tree as text. Adds each name that it refers to. */
function canonical(wrapped: Ts.Node, names: Set<string>, omitted?: Ts.Node): string {
  const node = ts.isExpression(wrapped) ? unwrapped(wrapped) : wrapped;
  if (ts.isIdentifier(node) && isReference(node)) names.add(node.text);
  const parts: string[] = [];
  if ("text" in node) parts.push(JSON.stringify(node.text));
  if ("operator" in node) parts.push(`${ts.tokenToString(node.operator as Ts.SyntaxKind)}`);
  if (ts.isVariableDeclarationList(node)) parts.push(`${node.flags & ts.NodeFlags.BlockScoped}`);
  ts.forEachChild(node, (child) => {
    const isDescription =
      node === omitted && ts.isPropertyAssignment(child) && DESCRIPTIONS.includes(child.name.getText());
    if (!isErased(child) && !isDescription)
      parts.push(`${roleOf(node, child)}:${canonical(child, names, omitted)}`);
  });
  return `${ts.SyntaxKind[node.kind]}(${parts})`;
}

const sources = new Map<string, Ts.SourceFile>();

function statementsOf(file: string): readonly Ts.Statement[] {
  const source =
    sources.get(file) ?? ts.createSourceFile(file, readFileSync(file, "utf8"), ts.ScriptTarget.Latest, true);
  sources.set(file, source);
  return source.statements;
}

function declaredBy(statement: Ts.Statement): string[] {
  if (ts.isVariableStatement(statement))
    return statement.declarationList.declarations.flatMap(({ name }) => boundNames(name));
  const isNamed = ts.isFunctionDeclaration(statement) || ts.isClassDeclaration(statement);
  return isNamed && statement.name ? [statement.name.text] : [];
}

/** Stands for every name of a file. */
const ALL = "*";

/** What `name` is called in the file that this statement imports or re-exports it from. */
function originalNames(statement: Ts.ImportDeclaration | Ts.ExportDeclaration, name: string): string[] {
  const isImport = ts.isImportDeclaration(statement);
  const named = isImport ? statement.importClause?.namedBindings : statement.exportClause;
  if (named === undefined) return isImport ? [] : [name];
  if (!("elements" in named)) return named.name.text === name ? [ALL] : [];
  const elements: readonly (Ts.ImportSpecifier | Ts.ExportSpecifier)[] = named.elements;
  return elements
    .filter((each) => each.name.text === name || (name === ALL && !isImport))
    .map((each) => (each.propertyName ?? each.name).text);
}

/** The object literal that is the last argument of `const NAME = law({...})`. */
function partsOf(statement: Ts.Statement): Ts.Node | undefined {
  const call = ts.isVariableStatement(statement)
    ? statement.declarationList.declarations[0]?.initializer
    : undefined;
  return call && ts.isCallExpression(call) ? call.arguments.at(-1) : undefined;
}

/** The declaration of a name, and of all in laws/ that it leads to, in the order of their use. */
function codeOf(root: string, file: string, name: string): string[] {
  const code: string[] = [];
  const seen = new Set<string>();
  const add = (from: string, used: string): void => {
    if (seen.has(`${from} ${used}`)) return;
    seen.add(`${from} ${used}`);
    for (const statement of statementsOf(from)) {
      if (ts.isImportDeclaration(statement) || ts.isExportDeclaration(statement)) {
        const specifier = (statement.moduleSpecifier as Ts.StringLiteral | undefined)?.text;
        const target = specifier === undefined ? from : path.resolve(path.dirname(from), specifier);
        const isInLaws = (specifier ?? ".").startsWith(".") && target.startsWith(path.join(root, "laws/"));
        for (const original of originalNames(statement, used))
          if (isInLaws) add(target, original);
          else code.push(`${used} is ${original}`);
      } else if (!isErased(statement) && (used === ALL || declaredBy(statement).includes(used))) {
        const names = new Set<string>();
        code.push(canonical(statement, names, code.length === 0 ? partsOf(statement) : undefined));
        for (const each of names) add(from, each);
      }
    }
  };
  add(path.join(root, file), name);
  return code;
}

interface WithSchemas {
  forAll?: Record<string, z.ZodType>;
  machine?: Record<"setting" | "state" | "event", z.ZodType>;
  ghost?: z.ZodType;
}

/** Most schemas are declared in model/, and narrowing one there weakens the law. */
function domainsOf({ forAll, machine, ghost }: WithSchemas): unknown[] {
  const schemas = [...Object.values(forAll ?? {}), machine?.setting, machine?.state, machine?.event, ghost];
  return schemas.map((schema) => {
    try {
      const reading = schema && readSchema(schema, "");
      return reading && [reading.domain, reading.inexact !== null];
    } catch (error) {
      if (error instanceof UnusableSchema) return null;
      throw error;
    }
  });
}

function codeBeside(root: string, file: string): string[][] {
  const folder = path.dirname(file);
  return readdirSync(path.join(root, folder))
    .filter((name) => name.endsWith(".ts"))
    .sort()
    .map((name) => codeOf(root, path.join(folder, name), ALL));
}

/**
 * Without `law`, the name is that of the check of the worlds. It stands for the file's whole folder, since a narrower
 * move or a stronger assumption of fairness weakens every session law.
 */
export function digestOf(root: string, file: string, name: string, law: object | undefined): string {
  const asked = law === undefined ? codeBeside(root, file) : [codeOf(root, file, name), domainsOf(law)];
  const text = JSON.stringify(asked, (_, part) => (typeof part === "bigint" ? `${part}n` : part));
  return hash("sha256", text).slice(0, 16);
}
