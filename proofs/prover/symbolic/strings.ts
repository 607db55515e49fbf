// The methods of a string.
import type * as Ts from "typescript";
import { FALSE, isIndexOf, ONE, type Term } from "../smt/terms.ts";
import {
  contains,
  EMPTY_TEXT,
  isPrefixOf,
  isSuffixOf,
  lengthOf,
  positionOf,
  substring,
} from "../smt/text.ts";
import { outside } from "../source/outside.ts";
import { type EvalContext, hazardUnless } from "./context.ts";
import { relativeIndex, sliceBounds } from "./lists.ts";
import { expectNumber } from "./numbers.ts";
import { caseOf, choose, scalar, UNDEFINED, type Value } from "./values.ts";

/** JavaScript would convert any other value to a string, which the formula does not. */
export function expectString(context: EvalContext, value: Value, node: Ts.Node): Term {
  const found = caseOf(value, "string");
  if (found === undefined && value.length > 0)
    throw outside(node, "converting a value to a string is not read; compare the values themselves");
  hazardUnless(context, found?.when ?? FALSE, node, "this may not be a string");
  return found?.term ?? EMPTY_TEXT;
}

export function characterAt(whole: Term, index: Term): Value {
  return choose(isIndexOf(index, lengthOf(whole)), scalar("string", substring(whole, index, ONE)), UNDEFINED);
}

type StringMethod = (context: EvalContext, whole: Term, args: Value[], node: Ts.Node) => Value;

function searching(search: (whole: Term, part: Term) => Value): StringMethod {
  return (context, whole, [part = UNDEFINED, position], node) => {
    if (position !== undefined) throw outside(node, "a position to search from is not read; slice first");
    return search(whole, expectString(context, part, node));
  };
}

export const STRING_METHODS = new Map<string, StringMethod>(
  Object.entries({
    startsWith: searching((whole, part) => scalar("boolean", isPrefixOf(part, whole))),
    endsWith: searching((whole, part) => scalar("boolean", isSuffixOf(part, whole))),
    includes: searching((whole, part) => scalar("boolean", contains(whole, part))),
    indexOf: searching((whole, part) => scalar("number", positionOf(whole, part))),
    at: (context, whole, [index = UNDEFINED], node) =>
      characterAt(whole, relativeIndex(expectNumber(context, index, node), lengthOf(whole))),
    slice(context, whole, args, node) {
      const [start, end] = args.map((value) => expectNumber(context, value, node));
      const { from, count } = sliceBounds(lengthOf(whole), start, end);
      return scalar("string", substring(whole, from, count));
    },
  } satisfies Record<string, StringMethod>),
);
