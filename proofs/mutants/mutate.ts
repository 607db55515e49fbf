// Every way to change one operator, constant or branch of a rule. Schemas and types are left alone: they
// are what the laws range over, not what they are about.
import type * as Ts from "typescript";
import { ts } from "../prover/source/ts.ts";

export interface Mutant {
  line: number;
  /** Stays the same when code elsewhere moves, so that a known survivor can be named by it. */
  id: string;
  /** The expression that it replaces, and what with. */
  start: number;
  end: number;
  replacement: string;
}

/** A route has no schemas. */
export type FileKind = "rule" | "route";

const OPERATORS: Record<string, string[]> = {
  "+": ["-"],
  "-": ["+"],
  "*": ["+"],
  "<": ["<=", ">="],
  "<=": ["<", ">"],
  ">": [">=", "<="],
  ">=": [">", "<"],
  "===": ["!=="],
  "!==": ["==="],
  "&&": ["||"],
  "||": ["&&"],
};

function isSchema(node: Ts.Node): boolean {
  return ts.isCallExpression(node) && /^(z|[A-Z][a-z]\w*)\s*\.(?!(min|max|floor)\()/.test(node.getText());
}

/** A route acts by its calls, so one that is left out is its likeliest fault. */
function isCallStatement(node: Ts.Node): boolean {
  return ts.isCallExpression(node) && ts.isExpressionStatement(node.parent);
}

/** What could stand in place of `node`. `strings` are the file's other string constants. */
function replacementsOf(node: Ts.Node, strings: string[]): string[] {
  if (ts.isBinaryExpression(node)) {
    const [left, operator, right] = [node.left, node.operatorToken, node.right].map((part) => part.getText());
    if (operator === "??") return [`(${right})`];
    return (OPERATORS[operator ?? ""] ?? []).map((other) => `((${left}) ${other} (${right}))`);
  }
  if (ts.isPrefixUnaryExpression(node) && node.operator === ts.SyntaxKind.ExclamationToken)
    return [node.operand.getText()];
  if (ts.isNumericLiteral(node))
    return [String(Number(node.text) + 1), ...(node.text === "0" ? [] : [String(Number(node.text) - 1)])];
  if (node.kind === ts.SyntaxKind.TrueKeyword) return ["false"];
  if (node.kind === ts.SyntaxKind.FalseKeyword) return ["true"];
  if (node.getText() === "Math.min") return ["Math.max"];
  if (node.getText() === "Math.max") return ["Math.min"];
  if (!ts.isStringLiteral(node)) return [];
  // Another word of the same file is a likelier slip, and a harder one to catch, than nonsense.
  return [JSON.stringify(strings[(strings.indexOf(node.text) + 1) % strings.length])];
}

function isCondition(node: Ts.Node): boolean {
  const { parent } = node;
  return (
    (ts.isIfStatement(parent) && parent.expression === node) ||
    (ts.isConditionalExpression(parent) && parent.condition === node)
  );
}

function nodesOf(node: Ts.Node, kind: FileKind): Ts.Node[] {
  const isDeclarationOnly =
    ts.isImportDeclaration(node) || ts.isTypeAliasDeclaration(node) || ts.isInterfaceDeclaration(node);
  if (isDeclarationOnly || ts.isTypeNode(node) || (kind === "rule" && isSchema(node))) return [];
  const nodes = [node];
  ts.forEachChild(node, (child) => void nodes.push(...nodesOf(child, kind)));
  return nodes;
}

function ownerOf(node: Ts.Node): string {
  if (!ts.isSourceFile(node.parent)) return ownerOf(node.parent);
  const declaration = ts.isVariableStatement(node) ? node.declarationList.declarations[0] : node;
  return (declaration as Ts.NamedDeclaration).name?.getText() ?? "";
}

/** A route's expressions are long, so its start and the change have to name a mutant. */
function briefly(node: Ts.Node, replacement: string): string {
  const text = node.getText().replace(/\s+/g, " ");
  const prefix = ts.isBinaryExpression(node) ? `((${node.left.getText()}) ` : null;
  const operator =
    prefix !== null && replacement.startsWith(prefix) && replacement.slice(prefix.length).split(" ")[0];
  const change = operator || (replacement === text.slice(1) ? "not negated" : replacement.slice(0, 30));
  return `${text.slice(0, 70).trim()} -> ${change}`;
}

export function mutantsOf(file: string, text: string, kind: FileKind): Mutant[] {
  const source = ts.createSourceFile(file, text, ts.ScriptTarget.Latest, true);
  const nodes = source.statements.flatMap((node) => nodesOf(node, kind));
  const strings = [...new Set(nodes.filter(ts.isStringLiteral).map((node) => node.text))];
  const seen = new Map<string, number>();

  return nodes.flatMap((node) => {
    const replacements = [...replacementsOf(node, strings), ...(isCondition(node) ? ["true", "false"] : [])];
    if (kind === "route" && isCallStatement(node)) replacements.push("undefined");
    return replacements
      .filter((replacement) => replacement !== node.getText())
      .map((replacement) => {
        const words = kind === "rule" ? `${node.getText()} -> ${replacement}` : briefly(node, replacement);
        const change = `${ownerOf(node)}: ${words}`.replace(/\s+/g, " ");
        const count = (seen.get(change) ?? 0) + 1;
        seen.set(change, count);
        return {
          line: source.getLineAndCharacterOfPosition(node.getStart()).line + 1,
          id: count === 1 ? change : `${change} (${count})`,
          start: node.getStart(),
          end: node.end,
          replacement,
        };
      });
  });
}

export function mutated(text: string, { start, end, replacement }: Mutant): string {
  return text.slice(0, start) + replacement + text.slice(end);
}
