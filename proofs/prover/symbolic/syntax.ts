// Refuses the statements and operators outside the subset anywhere in a function, in dead code too: a
// `var` or a nested declaration changes what names mean even where it never runs.
import type * as Ts from "typescript";
import { isConst } from "../source/modules.ts";
import { outside } from "../source/outside.ts";
import { isAssignment, ts } from "../source/ts.ts";

const Kind = ts.SyntaxKind;

const STATEMENTS = [
  Kind.VariableStatement,
  Kind.IfStatement,
  Kind.SwitchStatement,
  Kind.ForOfStatement,
  Kind.BreakStatement,
  Kind.ContinueStatement,
  Kind.ReturnStatement,
  Kind.ThrowStatement,
  Kind.Block,
  Kind.EmptyStatement,
  Kind.TypeAliasDeclaration,
  Kind.InterfaceDeclaration,
];

/** The operator that each of these applies before it assigns. */
export const COMPOUND_ASSIGNMENTS = new Map<Ts.SyntaxKind, Ts.SyntaxKind>([
  [Kind.PlusEqualsToken, Kind.PlusToken],
  [Kind.MinusEqualsToken, Kind.MinusToken],
  [Kind.AsteriskEqualsToken, Kind.AsteriskToken],
  [Kind.PercentEqualsToken, Kind.PercentToken],
  [Kind.AmpersandAmpersandEqualsToken, Kind.AmpersandAmpersandToken],
  [Kind.BarBarEqualsToken, Kind.BarBarToken],
  [Kind.QuestionQuestionEqualsToken, Kind.QuestionQuestionToken],
]);

export type AssignmentNode = Ts.BinaryExpression | Ts.PrefixUnaryExpression | Ts.PostfixUnaryExpression;

function assigns(node: Ts.Node): node is AssignmentNode {
  const increments =
    ts.isPrefixUnaryExpression(node) && [Kind.PlusPlusToken, Kind.MinusMinusToken].includes(node.operator);
  return isAssignment(node) || increments || ts.isPostfixUnaryExpression(node);
}

export function containsAssignment(node: Ts.Node): boolean {
  return assigns(node) || ts.forEachChild(node, containsAssignment) === true;
}

const NO_MUTATION = "an object or a list may not be changed; make a new one, with a spread";

/** The name that is assigned to. */
export function assignedBy(node: AssignmentNode): string {
  const target = ts.isBinaryExpression(node) ? node.left : node.operand;
  if (!ts.isIdentifier(target)) throw outside(node, NO_MUTATION);
  const kind = ts.isBinaryExpression(node) ? node.operatorToken.kind : Kind.EqualsToken;
  if (kind !== Kind.EqualsToken && !COMPOUND_ASSIGNMENTS.has(kind))
    throw outside(node, "this assignment is not read; use =, +=, -= or *=");
  return target.text;
}

function problemWith(node: Ts.Node): string | null {
  if (
    ts.isVariableDeclarationList(node) &&
    !isConst(node) &&
    (node.flags & ts.NodeFlags.BlockScoped) !== ts.NodeFlags.Let
  )
    return "this declaration is not read; write const or let";
  if (ts.isVariableStatement(node) && node.modifiers) return "this declares nothing that runs; remove it";
  if (ts.isIterationStatement(node, false) && (!ts.isForOfStatement(node) || node.awaitModifier))
    return "this loop is not read; use for…of, with entries() for an index, or an invariant";
  if (ts.isDeleteExpression(node)) return NO_MUTATION;
  if (assigns(node) && !ts.isExpressionStatement(node.parent))
    return "an assignment inside an expression is not read; make it a statement of its own";
  if (ts.isFunctionDeclaration(node))
    return "a nested function is hoisted; write a const with an arrow function";
  if (ts.isExpressionStatement(node))
    return assigns(node.expression)
      ? null
      : "this statement only has effects; assign a new value to a let instead";
  if (ts.isStatement(node) && !STATEMENTS.includes(node.kind))
    return "this statement is not read; use const, let, if, switch, for…of and return";
  return null;
}

function checkNode(node: Ts.Node): void {
  const problem = problemWith(node);
  if (problem !== null) throw outside(node, problem);
  if (assigns(node)) assignedBy(node);
  ts.forEachChild(node, checkNode);
}

export type FunctionNode =
  Ts.ArrowFunction | Ts.FunctionExpression | Ts.FunctionDeclaration | Ts.MethodDeclaration;

const checked = new WeakSet<Ts.Node>();

export function checkSyntax(node: FunctionNode): void {
  if (checked.has(node)) return;
  if (node.asteriskToken || node.modifiers?.some(({ kind }) => kind === Kind.AsyncKeyword)) {
    throw outside(node, "a rule returns its answer at once; remove async or *");
  }
  if (ts.isFunctionExpression(node) && node.name)
    throw outside(node, "a function's own name allows recursion; use an arrow function");
  ts.forEachChild(node, checkNode);
  checked.add(node);
}
