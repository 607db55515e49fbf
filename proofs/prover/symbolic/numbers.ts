// Arithmetic. Every result must stay a safe integer, and then JavaScript's arithmetic is the solver's.
import type * as Ts from "typescript";
import { MAX_SAFE } from "../domain.ts";
import {
  add,
  atMost,
  below,
  constantOf,
  divide,
  FALSE,
  int,
  isInRange,
  ite,
  multiply,
  ONE,
  subtract,
  type Term,
  ZERO,
} from "../smt/terms.ts";
import { outside } from "../source/outside.ts";
import { ts } from "../source/ts.ts";
import { type EvalContext, evaluate, hazardUnless } from "./context.ts";
import { caseOf, scalar, type Value } from "./values.ts";

const Kind = ts.SyntaxKind;

type Numeric = "number" | "bigint";

export function expectNumber(
  context: EvalContext,
  value: Value,
  node: Ts.Node,
  type: Numeric = "number",
): Term {
  const found = caseOf(value, type);
  if (found === undefined && caseOf(value, "string") !== undefined) {
    throw outside(node, "a string is not read as a number; compare strings with === or startsWith");
  }
  hazardUnless(context, found?.when ?? FALSE, node, `this may not be a ${type}`);
  return found?.term ?? ZERO;
}

function checked(context: EvalContext, type: Numeric, term: Term, node: Ts.Node): Value {
  const safe = isInRange(term, { min: -MAX_SAFE, max: MAX_SAFE });
  if (type === "number") hazardUnless(context, safe, node, "this may pass 2^53 - 1, where JavaScript rounds");
  return scalar(type, term);
}

export function typeOfOperands(...values: Value[]): Numeric {
  return values.some((value) => caseOf(value, "bigint") !== undefined) ? "bigint" : "number";
}

export function negated(term: Term): Term {
  return subtract(ZERO, term);
}

export function divisorOf(term: Term, node: Ts.Node): Term {
  if ((constantOf(term) ?? 0n) <= 0n)
    throw outside(node, "this divisor is not read; divide by a positive constant");
  return term;
}

/** JavaScript's remainder and its bigint division round towards zero. */
export function truncatedQuotient(dividend: Term, divisor: Term): Term {
  return ite(below(dividend, ZERO), negated(divide(negated(dividend), divisor)), divide(dividend, divisor));
}

function power(base: Term, exponent: Term, node: Ts.Node): Term {
  const [a, b] = [constantOf(base), constantOf(exponent)];
  if (a === null || b === null || b < 0n || b > 256n)
    throw outside(node, "** is read only between small constants; multiply");
  return int(a ** b);
}

/** The value after `++` or `--`. */
export function incremented(
  context: EvalContext,
  node: Ts.PrefixUnaryExpression | Ts.PostfixUnaryExpression,
): Value {
  const before = evaluate(context, node.operand);
  const type = typeOfOperands(before);
  const move = node.operator === Kind.PlusPlusToken ? add : subtract;
  return checked(context, type, move(expectNumber(context, before, node, type), ONE), node);
}

export function applyNumeric(
  context: EvalContext,
  operator: Ts.SyntaxKind,
  node: Ts.BinaryExpression,
  left: Value,
  right: Value,
): Value {
  const type = typeOfOperands(left, right);
  const [a, b] = [
    expectNumber(context, left, node.left, type),
    expectNumber(context, right, node.right, type),
  ];
  const result = (term: Term): Value => checked(context, type, term, node);
  switch (operator) {
    case Kind.PlusToken:
      return result(add(a, b));
    case Kind.MinusToken:
      return result(subtract(a, b));
    case Kind.AsteriskToken:
      return result(multiply(a, b));
    case Kind.AsteriskAsteriskToken:
      return result(power(a, b, node));
    case Kind.PercentToken:
      return scalar(type, subtract(a, multiply(b, truncatedQuotient(a, divisorOf(b, node.right)))));
    case Kind.SlashToken:
      if (type === "bigint") return scalar(type, truncatedQuotient(a, divisorOf(b, node.right)));
      throw outside(node, "a quotient may be a fraction; write Math.floor(a / CONSTANT)");
    case Kind.LessThanToken:
      return scalar("boolean", below(a, b));
    case Kind.LessThanEqualsToken:
      return scalar("boolean", atMost(a, b));
    case Kind.GreaterThanToken:
      return scalar("boolean", below(b, a));
    case Kind.GreaterThanEqualsToken:
      return scalar("boolean", atMost(b, a));
    default:
      throw outside(
        node,
        `${node.operatorToken.getText()} is not read; use + - * %, ===, !== and comparisons`,
      );
  }
}
