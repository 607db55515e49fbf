// Calls: of other functions in the subset, of a few of JavaScript's own, and of a list's methods.
import type * as Ts from "typescript";
import { below, divide, FALSE, greatest, least, not, type Term } from "../smt/terms.ts";
import { outside } from "../source/outside.ts";
import { bare, ts } from "../source/ts.ts";
import { type Context, demand, evaluate, globalNameOf, NeedsListBound, under } from "./context.ts";
import { type BoundedList, everyItem, filtered, indexesOf, isBounded, sliced } from "./lists.ts";
import { evaluateMatch } from "./match.ts";
import { valueOfName } from "./names.ts";
import { divisorOf, negated, termOf } from "./numbers.ts";
import { apply, fieldOf, listIn, strictlyEqual } from "./operations.ts";
import {
  caseOf,
  choose,
  hasType,
  isTruthy,
  type List,
  list,
  scalar,
  UNDEFINED,
  type Value,
} from "./values.ts";

function argumentsOf(context: Context, node: Ts.CallExpression): Value[] {
  return node.arguments.map((argument) => evaluate(context, argument));
}

/** Exact: with a safe dividend, the rounded quotient never reaches the next whole number. */
function flooredQuotient(context: Context, node: Ts.CallExpression): Term | null {
  const quotient = node.arguments.length === 1 && node.arguments[0] ? bare(node.arguments[0]) : node;
  if (!ts.isBinaryExpression(quotient) || quotient.operatorToken.kind !== ts.SyntaxKind.SlashToken)
    return null;
  const operand = (side: Ts.Expression): Term => termOf(context, evaluate(context, side), side);
  return divide(operand(quotient.left), divisorOf(operand(quotient.right), quotient.right));
}

function callGlobal(context: Context, name: string, node: Ts.CallExpression): Value {
  const floored = name === "Math.floor" ? flooredQuotient(context, node) : null;
  if (floored !== null) return scalar("number", floored);

  const refusal = outside(
    node,
    `${name} is not read; use Math.min, Math.max, Math.abs and Math.floor(a / CONSTANT)`,
  );
  const args = argumentsOf(context, node);
  if (args.length === 0) throw refusal;
  const numbers = (): Term[] => args.map((value) => termOf(context, value, node));
  const first = (): Term => termOf(context, args[0] ?? [], node);
  switch (name) {
    case "Math.min":
      return scalar("number", numbers().reduce(least));
    case "Math.max":
      return scalar("number", numbers().reduce(greatest));
    case "Math.abs":
      return scalar("number", greatest(first(), negated(first())));
    case "Math.floor":
      return scalar("number", first());
    case "BigInt":
      return scalar("bigint", first());
    case "Number.isInteger":
    case "Number.isSafeInteger":
      return scalar("boolean", hasType(args[0] ?? [], "number"));
    default:
      throw refusal;
  }
}

function folded(context: Context, items: List): BoundedList {
  if (context.translation.listBound === null || !isBounded(items)) throw new NeedsListBound();
  return items;
}

function callListMethod(context: Context, owner: Value, method: string, node: Ts.CallExpression): Value {
  const items = listIn(context, owner, node);
  const [first, second] = argumentsOf(context, node);
  const visit = (index: Term, inList: Term, ...before: Value[]): Value =>
    apply(
      under(context, inList),
      first ?? UNDEFINED,
      [...before, items.at(index), scalar("number", index), owner],
      node,
    );
  const test = (index: Term, inList: Term): Term => isTruthy(visit(index, inList));
  const someItem = (holds: typeof test): Value =>
    scalar("boolean", not(everyItem(items, (index, inList) => not(holds(index, inList)))));

  // These throw without a function even where the list is empty.
  if (["every", "some", "map", "filter", "reduce"].includes(method))
    demand(context, hasType(first ?? UNDEFINED, "function"), node, "this may not be given a function");

  switch (method) {
    case "every":
      return scalar("boolean", everyItem(items, test));
    case "some":
      return someItem(test);
    case "includes":
      if (first === undefined || second !== undefined) break;
      return someItem((index, inList) => strictlyEqual(under(context, inList), items.at(index), first, node));
    case "map":
      // Every item is visited here for its hazards. Later readings only want a value.
      everyItem(items, test);
      return list({ ...items, at: (index) => visit(index, FALSE) });
    case "filter":
      return list(filtered(folded(context, items), test));
    case "slice": {
      const [start, end] = [first, second].map((value) => value && termOf(context, value, node));
      return list(sliced(folded(context, items), start, end));
    }
    case "reduce": {
      if (second === undefined) throw outside(node, "reduce throws on an empty list; give it a first value");
      const step = (total: Value, index: Term): Value =>
        choose(below(index, items.length), visit(index, below(index, items.length), total), total);
      return indexesOf(folded(context, items)).reduce(step, second);
    }
  }
  throw outside(
    node,
    `.${method} is not read like this; use map, every, some, includes, filter, slice or reduce`,
  );
}

export function evaluateCall(context: Context, node: Ts.CallExpression): Value {
  if (ts.isOptionalChain(node)) throw outside(node, "a call after ?. is not read; test for null first");
  const matched = evaluateMatch(context, node);
  if (matched !== null) return matched;

  const callee = bare(node.expression);
  const global = globalNameOf(context, callee);
  if (global !== null) return callGlobal(context, global, node);
  if (!ts.isPropertyAccessExpression(callee))
    return apply(context, evaluate(context, callee), argumentsOf(context, node), node);

  const named = valueOfName(context, callee);
  if (named !== null) return apply(context, named, argumentsOf(context, node), node);
  const owner = evaluate(context, callee.expression);
  const field = caseOf(owner, "object")?.fields.get(callee.name.text);
  if (field === undefined) return callListMethod(context, owner, callee.name.text, node);
  return apply(context, fieldOf(context, owner, callee.name.text, callee), argumentsOf(context, node), node);
}
