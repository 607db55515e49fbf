// The compiler, loaded as CommonJS: as an ES module, Node would first scan its 9 MB for exports.
import { createRequire } from "node:module";
import type compiler from "typescript";

export const ts: typeof compiler = createRequire(import.meta.url)("typescript");

/** An expression without its parentheses and type assertions, which do nothing when it runs. */
export function unwrapped(node: compiler.Expression): compiler.Expression {
  const isWrapper =
    ts.isParenthesizedExpression(node) ||
    ts.isAsExpression(node) ||
    ts.isSatisfiesExpression(node) ||
    ts.isNonNullExpression(node) ||
    ts.isTypeAssertionExpression(node);
  return isWrapper ? unwrapped(node.expression) : node;
}

export function isAssignment(node: compiler.Node): node is compiler.BinaryExpression {
  if (!ts.isBinaryExpression(node)) return false;
  const { kind } = node.operatorToken;
  return kind >= ts.SyntaxKind.FirstAssignment && kind <= ts.SyntaxKind.LastAssignment;
}
