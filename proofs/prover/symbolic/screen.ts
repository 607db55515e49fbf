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
  Kind.ReturnStatement,
  Kind.ThrowStatement,
  Kind.Block,
  Kind.EmptyStatement,
  Kind.TypeAliasDeclaration,
  Kind.InterfaceDeclaration,
];

function changesSomething(node: Ts.Node): boolean {
  const steps =
    ts.isPrefixUnaryExpression(node) && [Kind.PlusPlusToken, Kind.MinusMinusToken].includes(node.operator);
  return isAssignment(node) || steps || ts.isPostfixUnaryExpression(node) || ts.isDeleteExpression(node);
}

function problemWith(node: Ts.Node): string | null {
  if (ts.isVariableDeclarationList(node) && !isConst(node))
    return "a variable can change; write const, with a ternary";
  if (ts.isIterationStatement(node, false))
    return "a loop is not read; use every, some or map, or an invariant";
  if (changesSomething(node)) return "nothing may be changed; make a new value, with a spread";
  if (ts.isFunctionDeclaration(node))
    return "a nested function is hoisted; write a const with an arrow function";
  if (ts.isBreakStatement(node)) return "break is not read; return from each case";
  if (ts.isExpressionStatement(node))
    return problemWith(node.expression) ?? "this statement only has effects; remove it";
  if (ts.isStatement(node) && !STATEMENTS.includes(node.kind))
    return "this statement is not read; use const, if, switch and return";
  return null;
}

function screenPart(node: Ts.Node): void {
  const problem = problemWith(node);
  if (problem !== null) throw outside(node, problem);
  ts.forEachChild(node, screenPart);
}

export type FunctionNode =
  Ts.ArrowFunction | Ts.FunctionExpression | Ts.FunctionDeclaration | Ts.MethodDeclaration;

const screened = new WeakSet<Ts.Node>();

export function screen(node: FunctionNode): void {
  if (screened.has(node)) return;
  if (node.asteriskToken || node.modifiers?.some(({ kind }) => kind === Kind.AsyncKeyword)) {
    throw outside(node, "a rule returns its answer at once; remove async or *");
  }
  if (ts.isFunctionExpression(node) && node.name)
    throw outside(node, "a function's own name allows recursion; use an arrow function");
  ts.forEachChild(node, screenPart);
  screened.add(node);
}
