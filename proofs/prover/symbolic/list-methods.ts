// The methods of a list.
import type * as Ts from "typescript";
import { below, FALSE, not, ONE, subtract, type Term } from "../smt/terms.ts";
import { outside } from "../source/outside.ts";
import { type EvalContext, hazardUnless, under } from "./context.ts";
import {
  bounded,
  concatenated,
  everyItem,
  filtered,
  fixedList,
  type ItemTest,
  indexesOf,
  indexWhere,
  itemAt,
  relativeIndex,
  sliced,
} from "./lists.ts";
import { expectNumber } from "./numbers.ts";
import { apply, expectList, strictlyEqual } from "./operations.ts";
import { choose, hasType, isTruthy, type List, listValue, scalar, UNDEFINED, type Value } from "./values.ts";

type ListMethod = (context: EvalContext, items: List, args: Value[], node: Ts.Node) => Value;

/** Calls the callback for an item. `reduce` passes its total before the item. */
type Visit = (index: Term, inList: Term, ...before: Value[]) => Value;

function visitorOf(context: EvalContext, items: List, callback: Value = UNDEFINED, node: Ts.Node): Visit {
  // JavaScript checks this even where the list is empty.
  hazardUnless(context, hasType(callback, "function"), node, "this may not be given a function");
  return (index, inList, ...before) =>
    apply(
      under(context, inList),
      callback,
      [...before, items.at(index), scalar("number", index), listValue(items)],
      node,
    );
}

/** A method that takes a predicate. */
function testing(result: (items: List, test: ItemTest) => Value): ListMethod {
  return (context, items, [callback], node) => {
    const visit = visitorOf(context, items, callback, node);
    return result(items, (index, inList) => isTruthy(visit(index, inList)));
  };
}

/** A method that takes a value to look for. */
function seeking(result: (items: List, test: ItemTest) => Value): ListMethod {
  return (context, items, [sought = UNDEFINED, position], node) => {
    if (position !== undefined) throw outside(node, "a position to search from is not read; slice first");
    return result(items, (index, inList) =>
      strictlyEqual(under(context, inList), items.at(index), sought, node),
    );
  };
}

function someItem(items: List, test: ItemTest): Value {
  return scalar("boolean", not(everyItem(items, (index, inList) => not(test(index, inList)))));
}

const firstIndex = (items: List, test: ItemTest): Value => scalar("number", indexWhere("first", items, test));
const lastIndex = (items: List, test: ItemTest): Value => scalar("number", indexWhere("last", items, test));

export const LIST_METHODS = new Map<string, ListMethod>(
  Object.entries({
    every: testing((items, test) => scalar("boolean", everyItem(items, test))),
    some: testing(someItem),
    find: testing((items, test) => itemAt(items, indexWhere("first", items, test))),
    findLast: testing((items, test) => itemAt(items, indexWhere("last", items, test))),
    findIndex: testing(firstIndex),
    findLastIndex: testing(lastIndex),
    filter: testing((items, test) => listValue(filtered(bounded(items), test))),
    includes: seeking(someItem),
    indexOf: seeking(firstIndex),
    lastIndexOf: seeking(lastIndex),
    at: (context, items, [index = UNDEFINED], node) =>
      itemAt(items, relativeIndex(expectNumber(context, index, node), items.length)),
    toReversed: (_, items) =>
      listValue({ ...items, at: (index) => items.at(subtract(subtract(items.length, ONE), index)) }),
    concat(context, items, args, node) {
      const pieces = args.map((value) =>
        expectList(context, choose(hasType(value, "list"), value, listValue(fixedList([value]))), node),
      );
      return listValue(pieces.reduce(concatenated, items));
    },
    slice(context, items, args, node) {
      const [start, end] = args.map((value) => expectNumber(context, value, node));
      return listValue(sliced(bounded(items), start, end));
    },
    map(context, items, [callback], node) {
      const visit = visitorOf(context, items, callback, node);
      // Each item is visited now for its hazards, and again whenever its value is needed.
      context.translation.withoutOuterVariables(() =>
        everyItem(items, (index, inList) => isTruthy(visit(index, inList))),
      );
      return listValue({ ...items, at: (index) => visit(index, FALSE) });
    },
    reduce(context, items, [callback, start], node) {
      if (start === undefined) throw outside(node, "reduce throws on an empty list; give it a first value");
      const visit = visitorOf(context, items, callback, node);
      const step = (total: Value, index: Term): Value =>
        choose(below(index, items.length), visit(index, below(index, items.length), total), total);
      return indexesOf(bounded(items)).reduce(step, start);
    },
  } satisfies Record<string, ListMethod>),
);
