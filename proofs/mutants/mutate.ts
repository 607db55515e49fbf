// Every way to change one operator, constant or branch of a rule. Schemas and types are left alone: they
// are what the laws range over, not what they are about.
import type * as Ts from "typescript";
import { ts } from "../prover/source/ts.ts";

interface Mutant {
  line: number;
  /** Stays the same when code elsewhere moves, so that a known survivor can be named by it. */
  id: string;
  /** The whole file. */
  text: string;
}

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

function nodesOf(node: Ts.Node): Ts.Node[] {
  const isDeclarationOnly =
    ts.isImportDeclaration(node) || ts.isTypeAliasDeclaration(node) || ts.isInterfaceDeclaration(node);
  if (isDeclarationOnly || ts.isTypeNode(node) || isSchema(node)) return [];
  const nodes = [node];
  ts.forEachChild(node, (child) => void nodes.push(...nodesOf(child)));
  return nodes;
}

function ownerOf(node: Ts.Node): string {
  if (!ts.isSourceFile(node.parent)) return ownerOf(node.parent);
  const declaration = ts.isVariableStatement(node) ? node.declarationList.declarations[0] : node;
  return (declaration as Ts.NamedDeclaration).name?.getText() ?? "";
}

export function mutantsOf(file: string, text: string): Mutant[] {
  const source = ts.createSourceFile(file, text, ts.ScriptTarget.Latest, true);
  const nodes = source.statements.flatMap(nodesOf);
  const strings = [...new Set(nodes.filter(ts.isStringLiteral).map((node) => node.text))];
  const seen = new Map<string, number>();

  return nodes.flatMap((node) => {
    const replacements = [...replacementsOf(node, strings), ...(isCondition(node) ? ["true", "false"] : [])];
    return replacements
      .filter((replacement) => replacement !== node.getText())
      .map((replacement) => {
        const change = `${ownerOf(node)}: ${node.getText()} -> ${replacement}`.replace(/\s+/g, " ");
        const count = (seen.get(change) ?? 0) + 1;
        seen.set(change, count);
        return {
          line: source.getLineAndCharacterOfPosition(node.getStart()).line + 1,
          id: count === 1 ? change : `${change} (${count})`,
          text: text.slice(0, node.getStart()) + replacement + text.slice(node.end),
        };
      });
  });
}
