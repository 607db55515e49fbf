// The value of an expression.
import type * as Ts from "typescript";
import { and, equal, FALSE, not, or, type Term } from "../smt/terms.ts";
import { keyOf } from "../source/declaration.ts";
import { outside } from "../source/outside.ts";
import { bare, ts } from "../source/ts.ts";
import { evaluateCall } from "./calls.ts";
import { type Context, demand, evaluate, evaluateIf, under } from "./context.ts";
import { closureOf } from "./functions.ts";
import { concatenated, listOf } from "./lists.ts";
import { valueOfName } from "./names.ts";
import { applyNumeric, negated, termOf, typeOfOperands } from "./numbers.ts";
import { fieldOf, itemOf, listIn, strictlyEqual } from "./operations.ts";
import {
  ABSENT,
  caseOf,
  choose,
  codeOf,
  hasType,
  isNullish,
  isTruthy,
  list,
  literal,
  object,
  present,
  scalar,
  UNDEFINED,
  type Value,
  without,
} from "./values.ts";

const Kind = ts.SyntaxKind;

function elementOf(context: Context, owner: Value, node: Ts.ElementAccessExpression): Value {
  const key = evaluate(context, node.argumentExpression);
  const [name, table] = [caseOf(key, "string"), caseOf(owner, "object")];
  if (name === undefined) return itemOf(context, owner, termOf(context, key, node.argumentExpression), node);

  const entries = [...(table?.fields ?? [])].map(([each, field]) => ({
    hit: equal(name.term, codeOf(each)),
    field,
  }));
  const isKnown = and(name.when, table?.when ?? FALSE, or(...entries.map(({ hit }) => hit)));
  demand(context, isKnown, node, "this key may not be in the table");
  return entries.reduceRight<Value>((later, { hit, field }) => choose(hit, present(field), later), []);
}

/** A chain such as `a?.b.c`, with the condition under which a `?.` cut it short. */
function chainOf(context: Context, node: Ts.Expression): { value: Value; cut: Term } {
  if (!ts.isPropertyAccessExpression(node) && !ts.isElementAccessExpression(node)) {
    return { value: evaluate(context, node), cut: FALSE };
  }
  const named = ts.isPropertyAccessExpression(node) ? valueOfName(context, node) : null;
  if (named !== null) return { value: named, cut: FALSE };

  const owner = chainOf(context, node.expression);
  const cut = node.questionDotToken ? or(owner.cut, isNullish(owner.value)) : owner.cut;
  const inner = under(context, not(cut));
  const value = ts.isElementAccessExpression(node)
    ? elementOf(inner, owner.value, node)
    : fieldOf(inner, owner.value, node.name.text, node.name);
  return { value, cut };
}

function spreadInto(fields: Map<string, Value>, context: Context, node: Ts.SpreadAssignment): void {
  const value = evaluate(context, node.expression);
  demand(
    context,
    not(hasType(value, "string", "list", "function")),
    node,
    "what is spread may not be an object",
  );
  const source = caseOf(value, "object");
  for (const [key, field] of source?.fields ?? []) {
    const overrides = and(source?.when ?? FALSE, not(hasType(field, "absent")));
    fields.set(key, choose(overrides, without(field, "absent"), fields.get(key) ?? ABSENT));
  }
}

function objectOf(context: Context, node: Ts.ObjectLiteralExpression): Value {
  const fields = new Map<string, Value>();
  for (const property of node.properties) {
    if (ts.isSpreadAssignment(property)) spreadInto(fields, context, property);
    else if (ts.isPropertyAssignment(property))
      fields.set(keyOf(property, property.name), evaluate(context, property.initializer));
    else if (ts.isShorthandPropertyAssignment(property))
      fields.set(keyOf(property, property.name), evaluate(context, property.name));
    else throw outside(property, "methods and getters are not read; write a field");
  }
  return object(fields);
}

function arrayOf(context: Context, { elements }: Ts.ArrayLiteralExpression): Value {
  if (!elements.some(ts.isSpreadElement))
    return list(listOf(elements.map((element) => evaluate(context, element))));
  const pieces = elements.map((element) =>
    ts.isSpreadElement(element)
      ? listIn(context, evaluate(context, element.expression), element)
      : listOf([evaluate(context, element)]),
  );
  return list(pieces.reduce(concatenated));
}

function binaryOf(context: Context, node: Ts.BinaryExpression): Value {
  const left = evaluate(context, node.left);
  const { kind } = node.operatorToken;
  if (kind === Kind.QuestionQuestionToken) {
    const lacking = isNullish(left);
    return choose(lacking, evaluateIf(context, lacking, node.right), without(left, "null", "undefined"));
  }
  if (kind === Kind.AmpersandAmpersandToken || kind === Kind.BarBarToken) {
    const goesOn = kind === Kind.BarBarToken ? not(isTruthy(left)) : isTruthy(left);
    return choose(goesOn, evaluateIf(context, goesOn, node.right), left);
  }

  const right = evaluate(context, node.right);
  if (kind === Kind.EqualsEqualsEqualsToken)
    return scalar("boolean", strictlyEqual(context, left, right, node));
  if (kind === Kind.ExclamationEqualsEqualsToken)
    return scalar("boolean", not(strictlyEqual(context, left, right, node)));
  return applyNumeric(context, node, left, right);
}

function unaryOf(context: Context, node: Ts.PrefixUnaryExpression): Value {
  const operand = evaluate(context, node.operand);
  if (node.operator === Kind.ExclamationToken) return scalar("boolean", not(isTruthy(operand)));
  if (node.operator !== Kind.MinusToken) throw outside(node, "this operator is not read; use ! or -");
  const type = typeOfOperands(operand);
  return scalar(type, negated(termOf(context, operand, node.operand, type)));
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

export function evaluateExpression(context: Context, expression: Ts.Expression): Value {
  const node = bare(expression);
  if (ts.isIdentifier(node)) return valueOfName(context, node) ?? UNDEFINED;
  if (ts.isBinaryExpression(node)) return binaryOf(context, node);
  if (ts.isPrefixUnaryExpression(node)) return unaryOf(context, node);
  if (ts.isCallExpression(node)) return evaluateCall(context, node);
  if (ts.isObjectLiteralExpression(node)) return objectOf(context, node);
  if (ts.isArrayLiteralExpression(node)) return arrayOf(context, node);
  if (ts.isArrowFunction(node) || ts.isFunctionExpression(node)) return closureOf(context, node);
  if (ts.isConditionalExpression(node)) {
    const condition = isTruthy(evaluate(context, node.condition));
    return choose(
      condition,
      evaluateIf(context, condition, node.whenTrue),
      evaluateIf(context, not(condition), node.whenFalse),
    );
  }
  if (ts.isPropertyAccessExpression(node) || ts.isElementAccessExpression(node)) {
    const { value, cut } = chainOf(context, node);
    return choose(cut, UNDEFINED, value);
  }
  const value = literalOf(node);
  if (value !== null) return value;
  throw outside(node, "this expression is not read; use integers, booleans, strings, objects and lists");
}
