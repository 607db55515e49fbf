// Calls: of other functions in the subset, of a few of JavaScript's own, and of methods.
import type * as Ts from "typescript";
import { below, divide, FALSE, greatest, ite, least, or, type Term, ZERO } from "../smt/terms.ts";
import { outside } from "../source/outside.ts";
import { ts, unwrapped } from "../source/ts.ts";
import { type EvalContext, evaluate, globalNameOf, hazardUnless, under } from "./context.ts";
import { LIST_METHODS } from "./list-methods.ts";
import { bounded, indexesOf } from "./lists.ts";
import { evaluateMatch } from "./match.ts";
import { valueOfName } from "./names.ts";
import { divisorOf, expectNumber, negated, truncatedQuotient } from "./numbers.ts";
import { apply, fieldOf, listOfElements } from "./operations.ts";
import { STRING_METHODS } from "./strings.ts";
import { caseOf, choose, hasType, isTruthy, scalar, type Value } from "./values.ts";

function argumentsOf(context: EvalContext, node: Ts.CallExpression): Value[] {
  return node.arguments.map((argument) => evaluate(context, argument));
}

/** These are exact: with a safe dividend, a floating-point quotient never reaches the next whole number. */
const ROUNDINGS = new Map<string, (dividend: Term, divisor: Term) => Term>([
  ["Math.floor", divide],
  ["Math.ceil", (dividend, divisor) => negated(divide(negated(dividend), divisor))],
  ["Math.trunc", truncatedQuotient],
]);

/** Null unless the call is like `Math.floor(a / b)`. */
function roundedQuotient(context: EvalContext, name: string, node: Ts.CallExpression): Term | null {
  const round = ROUNDINGS.get(name);
  const quotient = node.arguments.length === 1 && node.arguments[0] ? unwrapped(node.arguments[0]) : node;
  if (!round || !ts.isBinaryExpression(quotient) || quotient.operatorToken.kind !== ts.SyntaxKind.SlashToken)
    return null;
  const operand = (side: Ts.Expression): Term => expectNumber(context, evaluate(context, side), side);
  return round(operand(quotient.left), divisorOf(operand(quotient.right), quotient.right));
}

function extremeOf(context: EvalContext, pick: typeof least, node: Ts.CallExpression): Value {
  const numbers = bounded(listOfElements(context, node.arguments));
  hazardUnless(context, below(ZERO, numbers.length), node, "this is infinite for an empty list");
  const extreme = indexesOf(numbers).reduce((best, index, place) => {
    const inList = below(index, numbers.length);
    const number = expectNumber(under(context, inList), numbers.at(index), node);
    return place === 0 ? number : ite(inList, pick(best, number), best);
  }, ZERO);
  return scalar("number", extreme);
}

function callGlobal(context: EvalContext, name: string, node: Ts.CallExpression): Value {
  const quotient = roundedQuotient(context, name, node);
  if (quotient !== null) return scalar("number", quotient);
  if (name === "Math.min") return extremeOf(context, least, node);
  if (name === "Math.max") return extremeOf(context, greatest, node);

  const refusal = outside(
    node,
    `${name} is not read; use Math.min, Math.max, Math.abs and Math.floor(a / CONSTANT)`,
  );
  const [first] = argumentsOf(context, node);
  if (first === undefined) throw refusal;
  const number = (): Term => expectNumber(context, first, node);
  if (ROUNDINGS.has(name)) return scalar("number", number());
  switch (name) {
    case "Math.abs":
      return scalar("number", greatest(number(), negated(number())));
    case "BigInt":
      return scalar("bigint", number());
    case "Boolean":
      return scalar("boolean", isTruthy(first));
    case "Array.isArray":
      return scalar("boolean", hasType(first, "list"));
    case "Number.isInteger":
    case "Number.isSafeInteger":
      return scalar("boolean", hasType(first, "number"));
    default:
      throw refusal;
  }
}

export function callMethod(
  context: EvalContext,
  owner: Value,
  name: Ts.MemberName,
  node: Ts.CallExpression,
): Value {
  if (caseOf(owner, "object")?.fields.has(name.text))
    return apply(context, fieldOf(context, owner, name.text, name), argumentsOf(context, node), node);

  const [ofList, ofString] = [LIST_METHODS.get(name.text), STRING_METHODS.get(name.text)];
  const [asList, asString] = [caseOf(owner, "list"), caseOf(owner, "string")];
  const isString = asString !== undefined && asList === undefined;
  if (isString ? ofString === undefined : ofList === undefined && ofString === undefined) {
    const known = [...(isString ? STRING_METHODS : LIST_METHODS).keys()].join(", ");
    throw outside(node, `.${name.text} is not read; use ${known}`);
  }
  const [onList, onString] = [(ofList && asList?.when) ?? FALSE, (ofString && asString?.when) ?? FALSE];
  hazardUnless(context, or(onList, onString), node, `this may have no method ${name.text}`);
  const args = argumentsOf(context, node);
  const fromList = asList && ofList?.(under(context, onList), asList.list, args, node);
  const fromString = asString && ofString?.(under(context, onString), asString.term, args, node);
  return fromList && fromString ? choose(onList, fromList, fromString) : (fromList ?? fromString ?? []);
}

export function evaluateCall(context: EvalContext, node: Ts.CallExpression): Value {
  const matched = evaluateMatch(context, node);
  if (matched !== null) return matched;

  const callee = unwrapped(node.expression);
  const global = globalNameOf(context, callee);
  if (global !== null) return callGlobal(context, global, node);
  if (!ts.isPropertyAccessExpression(callee))
    return apply(context, evaluate(context, callee), argumentsOf(context, node), node);
  // In `(a?.b)()` and `a?.b!()`, the call is not parsed as a part of the chain.
  if (ts.isOptionalChain(callee)) throw outside(node, "this call is not read; write a?.b() without ( ) or !");

  const named = valueOfName(context, callee);
  if (named !== null) return apply(context, named, argumentsOf(context, node), node);
  return callMethod(context, evaluate(context, callee.expression), callee.name, node);
}
