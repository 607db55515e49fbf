// Binary operators, for expressions and for assignments such as +=.
import type * as Ts from "typescript";
import { and, FALSE, not, or, type Term } from "../smt/terms.ts";
import { joinedText } from "../smt/text.ts";
import { plainKeyOf } from "../source/declaration.ts";
import { outside } from "../source/outside.ts";
import { ts, unwrapped } from "../source/ts.ts";
import { type EvalContext, evaluate, evaluateIf, hazardUnless } from "./context.ts";
import { applyNumeric } from "./numbers.ts";
import { strictlyEqual } from "./operations.ts";
import { expectString } from "./strings.ts";
import {
  ABSENT,
  caseOf,
  choose,
  hasType,
  identical,
  isNullish,
  isTruthy,
  scalar,
  type Value,
  withoutTypes,
} from "./values.ts";

const Kind = ts.SyntaxKind;

/** `==`, where it converts nothing: beside null or undefined, or between primitives of one type. */
function looselyEqual(context: EvalContext, left: Value, right: Value, node: Ts.Node): Term {
  const sameType = (["number", "bigint", "string", "boolean"] as const).map((type) =>
    and(hasType(left, type), hasType(right, type)),
  );
  const isPlain = or(isNullish(left), isNullish(right), ...sameType);
  if (isPlain === FALSE && left.length > 0 && right.length > 0)
    throw outside(node, "== converts values or compares objects by identity; use === or same(a, b)");
  hazardUnless(context, isPlain, node, "== may convert its operands, where === does not");
  return or(and(isNullish(left), isNullish(right)), identical(left, right));
}

/** `"key" in owner` */
function hasField(context: EvalContext, owner: Value, node: Ts.BinaryExpression): Term {
  const key = unwrapped(node.left);
  if (!ts.isStringLiteral(key)) throw outside(key, "this key is not a plain string; write the key itself");
  const found = caseOf(owner, "object");
  hazardUnless(context, found?.when ?? FALSE, node, "what is on the right of in may not be a plain object");
  return not(hasType(found?.fields.get(plainKeyOf(node, key)) ?? ABSENT, "absent"));
}

function isConcatenation(left: Value, right: Value): boolean {
  const operands = [left, right];
  return (
    operands.some((value) => caseOf(value, "string")) && !operands.every((value) => caseOf(value, "number"))
  );
}

export function applyBinary(context: EvalContext, operator: Ts.SyntaxKind, node: Ts.BinaryExpression): Value {
  const left = evaluate(context, node.left);
  if (operator === Kind.QuestionQuestionToken) {
    const lacking = isNullish(left);
    return choose(lacking, evaluateIf(context, lacking, node.right), withoutTypes(left, "null", "undefined"));
  }
  if (operator === Kind.AmpersandAmpersandToken || operator === Kind.BarBarToken) {
    const needsRight = operator === Kind.BarBarToken ? not(isTruthy(left)) : isTruthy(left);
    return choose(needsRight, evaluateIf(context, needsRight, node.right), left);
  }

  const right = evaluate(context, node.right);
  switch (operator) {
    case Kind.EqualsEqualsEqualsToken:
      return scalar("boolean", strictlyEqual(context, left, right, node));
    case Kind.ExclamationEqualsEqualsToken:
      return scalar("boolean", not(strictlyEqual(context, left, right, node)));
    case Kind.EqualsEqualsToken:
      return scalar("boolean", looselyEqual(context, left, right, node));
    case Kind.ExclamationEqualsToken:
      return scalar("boolean", not(looselyEqual(context, left, right, node)));
    case Kind.InKeyword:
      return scalar("boolean", hasField(context, right, node));
  }
  if (operator === Kind.PlusToken && isConcatenation(left, right))
    return scalar(
      "string",
      joinedText(expectString(context, left, node.left), expectString(context, right, node.right)),
    );
  return applyNumeric(context, operator, node, left, right);
}
