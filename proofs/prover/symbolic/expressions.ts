// The value of an expression.
import type * as Ts from "typescript";
import { and, constant, equal, FALSE, not, or, type Term } from "../smt/terms.ts";
import { joinedText } from "../smt/text.ts";
import { plainKeyOf } from "../source/declaration.ts";
import { outside } from "../source/outside.ts";
import { ts, unwrapped } from "../source/ts.ts";
import { callMethod, evaluateCall } from "./calls.ts";
import { type EvalContext, evaluate, evaluateIf, hazardUnless, under } from "./context.ts";
import { closureOf } from "./functions.ts";
import { itemAt } from "./lists.ts";
import { valueOfName } from "./names.ts";
import { expectNumber, negated, typeOfOperands } from "./numbers.ts";
import { expectList, fieldOf, listOfElements } from "./operations.ts";
import { applyBinary } from "./operators.ts";
import { characterAt, expectString } from "./strings.ts";
import {
  ABSENT,
  caseOf,
  choose,
  hasType,
  isNullish,
  isTruthy,
  listValue,
  literal,
  object,
  present,
  scalar,
  UNDEFINED,
  type Value,
  withoutTypes,
} from "./values.ts";

const Kind = ts.SyntaxKind;

function elementOf(context: EvalContext, owner: Value, node: Ts.ElementAccessExpression): Value {
  const key = evaluate(context, node.argumentExpression);
  const [name, table] = [caseOf(key, "string"), caseOf(owner, "object")];
  if (name === undefined) {
    const index = expectNumber(context, key, node.argumentExpression);
    return caseOf(owner, "string") && !caseOf(owner, "list")
      ? characterAt(expectString(context, owner, node), index)
      : itemAt(expectList(context, owner, node), index);
  }

  const entries = [...(table?.fields ?? [])].map(([each, field]) => ({
    hit: equal(name.term, constant(each)),
    field,
  }));
  const isKnown = and(name.when, table?.when ?? FALSE, or(...entries.map(({ hit }) => hit)));
  hazardUnless(context, isKnown, node, "this key may not be in the table");
  return entries.reduceRight<Value>((later, { hit, field }) => choose(hit, present(field), later), []);
}

interface Chain {
  value: Value;
  /** The condition under which a `?.` has skipped the rest of the chain. */
  skipped: Term;
}

function accessed(
  context: EvalContext,
  node: Ts.PropertyAccessExpression | Ts.ElementAccessExpression,
  read: (inner: EvalContext, owner: Value) => Value,
): Chain {
  const owner = chainOf(context, node.expression);
  const skipped = node.questionDotToken ? or(owner.skipped, isNullish(owner.value)) : owner.skipped;
  return { value: read(under(context, not(skipped)), owner.value), skipped };
}

/** A chain such as `a?.b.c()`. */
function chainOf(context: EvalContext, node: Ts.Expression): Chain {
  if (ts.isCallExpression(node) && ts.isOptionalChain(node)) {
    const callee = node.expression;
    if (node.questionDotToken || !ts.isPropertyAccessExpression(callee))
      throw outside(node, "only a method's call is read after ?.; test for null first");
    return accessed(context, callee, (inner, owner) => callMethod(inner, owner, callee.name, node));
  }
  if (ts.isElementAccessExpression(node))
    return accessed(context, node, (inner, owner) => elementOf(inner, owner, node));
  if (!ts.isPropertyAccessExpression(node)) return { value: evaluate(context, node), skipped: FALSE };
  const named = valueOfName(context, node);
  if (named !== null) return { value: named, skipped: FALSE };
  return accessed(context, node, (inner, owner) => fieldOf(inner, owner, node.name.text, node.name));
}

function templateOf(context: EvalContext, { head, templateSpans }: Ts.TemplateExpression): Value {
  const pieces = templateSpans.flatMap(({ expression, literal: after }) => [
    expectString(context, evaluate(context, expression), expression),
    constant(after.text),
  ]);
  return scalar(
    "string",
    pieces.reduce((text, piece) => joinedText(text, piece), constant(head.text)),
  );
}

function typeNameOf(value: Value): Value {
  return value.reduce<Value>(
    (others, { type, when }) =>
      choose(when, literal(type === "null" || type === "list" ? "object" : type), others),
    [],
  );
}

function spreadInto(fields: Map<string, Value>, context: EvalContext, node: Ts.SpreadAssignment): void {
  const value = evaluate(context, node.expression);
  hazardUnless(
    context,
    not(hasType(value, "string", "list", "function")),
    node,
    "what is spread may not be an object",
  );
  const source = caseOf(value, "object");
  for (const [key, field] of source?.fields ?? []) {
    const overrides = and(source?.when ?? FALSE, not(hasType(field, "absent")));
    fields.set(key, choose(overrides, withoutTypes(field, "absent"), fields.get(key) ?? ABSENT));
  }
}

function objectOf(context: EvalContext, node: Ts.ObjectLiteralExpression): Value {
  const fields = new Map<string, Value>();
  for (const property of node.properties) {
    if (ts.isSpreadAssignment(property)) spreadInto(fields, context, property);
    else if (ts.isPropertyAssignment(property))
      fields.set(plainKeyOf(property, property.name), evaluate(context, property.initializer));
    else if (ts.isShorthandPropertyAssignment(property))
      fields.set(plainKeyOf(property, property.name), evaluate(context, property.name));
    else throw outside(property, "methods and getters are not read; write a field");
  }
  return object(fields);
}

function unaryOf(context: EvalContext, node: Ts.PrefixUnaryExpression): Value {
  const operand = evaluate(context, node.operand);
  if (node.operator === Kind.ExclamationToken) return scalar("boolean", not(isTruthy(operand)));
  if (node.operator !== Kind.MinusToken) throw outside(node, "this operator is not read; use ! or -");
  const type = typeOfOperands(operand);
  return scalar(type, negated(expectNumber(context, operand, node.operand, type)));
}

function literalOf(node: Ts.Expression): Value | null {
  if (ts.isStringLiteralLike(node)) return literal(node.text);
  if (ts.isBigIntLiteral(node)) return literal(BigInt(node.text.slice(0, -1)));
  if (node.kind === Kind.TrueKeyword || node.kind === Kind.FalseKeyword)
    return literal(node.kind === Kind.TrueKeyword);
  if (node.kind === Kind.NullKeyword) return literal(null);
  if (!ts.isNumericLiteral(node)) return null;
  if (Number.isSafeInteger(Number(node.text))) return literal(Number(node.text));
  throw outside(node, `${node.getText()} is not a safe integer; count in smaller whole units`);
}

export function evaluateExpression(context: EvalContext, expression: Ts.Expression): Value {
  const node = unwrapped(expression);
  if (ts.isIdentifier(node)) return valueOfName(context, node) ?? UNDEFINED;
  if (ts.isBinaryExpression(node)) return applyBinary(context, node.operatorToken.kind, node);
  if (ts.isPrefixUnaryExpression(node)) return unaryOf(context, node);
  if (ts.isTypeOfExpression(node)) return typeNameOf(evaluate(context, node.expression));
  if (ts.isTemplateExpression(node)) return templateOf(context, node);
  if (ts.isCallExpression(node) && !ts.isOptionalChain(node)) return evaluateCall(context, node);
  if (ts.isObjectLiteralExpression(node)) return objectOf(context, node);
  if (ts.isArrayLiteralExpression(node)) return listValue(listOfElements(context, node.elements));
  if (ts.isArrowFunction(node) || ts.isFunctionExpression(node)) return closureOf(context, node);
  if (ts.isConditionalExpression(node)) {
    const condition = isTruthy(evaluate(context, node.condition));
    return choose(
      condition,
      evaluateIf(context, condition, node.whenTrue),
      evaluateIf(context, not(condition), node.whenFalse),
    );
  }
  if (
    ts.isPropertyAccessExpression(node) ||
    ts.isElementAccessExpression(node) ||
    ts.isCallExpression(node)
  ) {
    const { value, skipped } = chainOf(context, node);
    return choose(skipped, UNDEFINED, value);
  }
  const value = literalOf(node);
  if (value !== null) return value;
  throw outside(node, "this expression is not read; use integers, booleans, strings, objects and lists");
}
