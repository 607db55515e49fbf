// Operations on values that can throw in JavaScript. Each records its hazards.
import type * as Ts from "typescript";
import { and, FALSE, not, type Term, TRUE } from "../smt/terms.ts";
import { lengthOf } from "../smt/text.ts";
import { outside } from "../source/outside.ts";
import { ts } from "../source/ts.ts";
import { type EvalContext, evaluate, hazardUnless } from "./context.ts";
import { concatenated, fixedList } from "./lists.ts";
import { caseOf, choose, hasType, identical, type List, present, scalar, type Value } from "./values.ts";

export function expectList(context: EvalContext, value: Value, node: Ts.Node): List {
  const found = caseOf(value, "list");
  if (found === undefined && caseOf(value, "string"))
    throw outside(node, "a string is not read as a list; use its methods, such as startsWith and includes");
  hazardUnless(context, found?.when ?? FALSE, node, "this may not be a list");
  return found?.list ?? fixedList([]);
}

/** The items of an array literal, or a call's arguments, with their spreads. */
export function listOfElements(context: EvalContext, elements: readonly Ts.Expression[]): List {
  if (!elements.some(ts.isSpreadElement))
    return fixedList(elements.map((element) => evaluate(context, element)));
  const pieces = elements.map((element) =>
    ts.isSpreadElement(element)
      ? expectList(context, evaluate(context, element.expression), element)
      : fixedList([evaluate(context, element)]),
  );
  return pieces.reduce(concatenated);
}

export function fieldOf(context: EvalContext, owner: Value, key: string, node: Ts.Node): Value {
  const [asObject, asList, asString] = [
    caseOf(owner, "object"),
    caseOf(owner, "list"),
    caseOf(owner, "string"),
  ];
  const isLength = key === "length";
  if (key in Object.prototype || (!asObject && !isLength && (asList || asString)))
    throw outside(node, `.${key} is not read; use an object's own fields, and length`);
  const readable = isLength ? hasType(owner, "object", "list", "string") : hasType(owner, "object");
  hazardUnless(context, readable, node, `what .${key} is read from may not be an object`);
  let field = asObject ? present(asObject.fields.get(key)) : [];
  if (isLength && asList) field = choose(asList.when, scalar("number", asList.list.length), field);
  if (isLength && asString) field = choose(asString.when, scalar("number", lengthOf(asString.term)), field);
  return field;
}

export function apply(context: EvalContext, callee: Value, args: readonly Value[], node: Ts.Node): Value {
  const found = caseOf(callee, "function");
  hazardUnless(context, found?.when ?? FALSE, node, "this may not be a function");
  return found?.call(args, context.path) ?? [];
}

/** `===`. Objects are compared by identity, which a formula does not have. */
export function strictlyEqual(context: EvalContext, left: Value, right: Value, node: Ts.Node): Term {
  const bothObjects = and(...[left, right].map((value) => hasType(value, "object", "list", "function")));
  if (bothObjects === TRUE) throw outside(node, "=== compares objects by identity; use same(a, b)");
  hazardUnless(
    context,
    not(bothObjects),
    node,
    "this may compare objects by identity, where same(a, b) compares their content",
  );
  return identical(left, right);
}
