// Operations on values that can throw in JavaScript. Each records its hazards.
import type * as Ts from "typescript";
import { and, FALSE, isIndexOf, not, or, type Term, TRUE } from "../smt/terms.ts";
import { outside } from "../source/outside.ts";
import { type Context, demand } from "./context.ts";
import { listOf } from "./lists.ts";
import {
  caseOf,
  choose,
  hasType,
  identical,
  type List,
  present,
  scalar,
  UNDEFINED,
  type Value,
} from "./values.ts";

export function listIn(context: Context, value: Value, node: Ts.Node): List {
  const found = caseOf(value, "list");
  if (found === undefined && caseOf(value, "string"))
    throw outside(node, "a string has no parts here; compare whole strings with === and !==");
  demand(context, found?.when ?? FALSE, node, "this may not be a list");
  return found?.list ?? listOf([]);
}

export function apply(context: Context, callee: Value, args: readonly Value[], node: Ts.Node): Value {
  const found = caseOf(callee, "function");
  demand(context, found?.when ?? FALSE, node, "this may not be a function");
  return found?.call(args, context.path) ?? [];
}

export function fieldOf(context: Context, owner: Value, key: string, node: Ts.Node): Value {
  const [asObject, asList] = [caseOf(owner, "object"), caseOf(owner, "list")];
  const isLength = key === "length" && asList !== undefined;
  if (key in Object.prototype || (!asObject && !isLength && (asList || caseOf(owner, "string")))) {
    throw outside(node, `.${key} is not read; use an object's own fields and a list's length`);
  }
  const readable = or(asObject?.when ?? FALSE, isLength ? asList.when : FALSE);
  demand(context, readable, node, `what .${key} is read from may not be an object`);
  const field = asObject ? present(asObject.fields.get(key)) : [];
  return isLength ? choose(asList.when, scalar("number", asList.list.length), field) : field;
}

export function itemOf(context: Context, owner: Value, index: Term, node: Ts.Node): Value {
  const { length, at } = listIn(context, owner, node);
  return choose(isIndexOf(index, length), at(index), UNDEFINED);
}

/** `===`. Objects are compared by identity, which a formula does not have. */
export function strictlyEqual(context: Context, left: Value, right: Value, node: Ts.Node): Term {
  const bothObjects = and(...[left, right].map((value) => hasType(value, "object", "list", "function")));
  if (bothObjects === TRUE) throw outside(node, "=== compares objects by identity; use same(a, b)");
  demand(
    context,
    not(bothObjects),
    node,
    "this may compare objects by identity, where same(a, b) compares their content",
  );
  return identical(left, right);
}
