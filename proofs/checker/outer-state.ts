// A law is asked once for many runs, and in no run's order, so what it keeps outside its memory means nothing.
// This reads the law's own functions. It does not follow them into the helpers that they call.
import type * as Ts from "typescript";
import { ts } from "../prover/source/ts.ts";

const PARTS = ["holds", "track", "whenever", "follows", "step", "value"];
const CHANGING_METHODS = new Set([
  "add",
  "clear",
  "delete",
  "pop",
  "push",
  "set",
  "shift",
  "splice",
  "unshift",
]);

/** What this node assigns to or changes, if anything. */
function changedBy(node: Ts.Node): Ts.Expression | undefined {
  const { FirstAssignment, LastAssignment, PlusPlusToken, MinusMinusToken } = ts.SyntaxKind;
  if (ts.isBinaryExpression(node)) {
    const { kind } = node.operatorToken;
    return kind >= FirstAssignment && kind <= LastAssignment ? node.left : undefined;
  }
  if (ts.isPrefixUnaryExpression(node) || ts.isPostfixUnaryExpression(node))
    return node.operator === PlusPlusToken || node.operator === MinusMinusToken ? node.operand : undefined;
  if (ts.isDeleteExpression(node)) return node.expression;
  const callee = ts.isCallExpression(node) ? node.expression : undefined;
  return callee && ts.isPropertyAccessExpression(callee) && CHANGING_METHODS.has(callee.name.text)
    ? callee.expression
    : undefined;
}

function variableOf(node: Ts.Expression): string | undefined {
  if (ts.isPropertyAccessExpression(node) || ts.isElementAccessExpression(node))
    return variableOf(node.expression);
  return ts.isIdentifier(node) ? node.text : undefined;
}

/** The syntax of each of the law's functions, by its name. */
export function lawFunctions(law: object): [part: string, code: Ts.Node][] {
  return Object.entries(law)
    .filter(([part]) => PARTS.includes(part))
    .map(([part, value]) => {
      const code = String(value);
      const isMethod = /^(?!function\b)\w+\s*\(/.test(code);
      return [
        part,
        ts.createSourceFile("law.js", isMethod ? `({${code}})` : `(${code})`, ts.ScriptTarget.Latest),
      ];
    });
}

function outerVariableChangedBy(code: Ts.Node): string | undefined {
  const declared = new Set<string>();
  const changed: string[] = [];
  const visit = (node: Ts.Node): void => {
    const declares = ts.isVariableDeclaration(node) || ts.isParameter(node) || ts.isBindingElement(node);
    if (declares && ts.isIdentifier(node.name)) declared.add(node.name.text);
    const target = changedBy(node);
    const name = target && variableOf(target);
    if (name !== undefined) changed.push(name);
    ts.forEachChild(node, visit);
  };
  visit(code);
  return changed.find((name) => !declared.has(name));
}

/** Why the law can have no verdict, or null. */
export function outerStateIn(law: object): string | null {
  for (const [part, code] of lawFunctions(law)) {
    const name = outerVariableChangedBy(code);
    if (name !== undefined)
      return `its ${part} changes ${name}, which is outside its memory. Keep that in the start and track of a sessionLaw`;
  }
  return null;
}
