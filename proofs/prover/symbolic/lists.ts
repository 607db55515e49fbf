// Lists of any length. Where a small bound on the length is known, they are unrolled instead of quantified.
import {
  add,
  and,
  below,
  constantOf,
  equal,
  everyIndex,
  freshIndex,
  greatest,
  implies,
  int,
  isIndexOf,
  ite,
  least,
  ONE,
  subtract,
  type Term,
  TRUE,
  ZERO,
} from "../smt/terms.ts";
import { choose, compareByType, type List, present, UNDEFINED, type Value } from "./values.ts";

export type BoundedList = List & { longest: number };

export function indexesOf(list: BoundedList): Term[] {
  return Array.from({ length: list.longest }, (_, index) => int(index));
}

export function isBounded(list: List): list is BoundedList {
  return list.longest !== null;
}

/** The code folds over a list, which can only be done up to a length. */
export class NeedsListBound extends Error {}

export function bounded(list: List): BoundedList {
  if (!isBounded(list)) throw new NeedsListBound();
  return list;
}

export function itemAt({ length, at }: List, index: Term): Value {
  return choose(isIndexOf(index, length), at(index), UNDEFINED);
}

/** A negative index counts from the end. */
export function relativeIndex(index: Term, length: Term): Term {
  return ite(below(index, ZERO), add(length, index), index);
}

export function fixedList(items: readonly Value[]): List {
  return {
    length: int(items.length),
    longest: items.length,
    at(index) {
      const constant = constantOf(index);
      if (constant !== null) return items[Number(constant)] ?? [];
      return items.reduceRight<Value>(
        (later, item, place) => choose(equal(index, int(place)), item, later),
        [],
      );
    },
  };
}

export function concatenated(first: List, second: List): List {
  return {
    length: add(first.length, second.length),
    longest: first.longest === null || second.longest === null ? null : first.longest + second.longest,
    at: (index) =>
      choose(below(index, first.length), first.at(index), second.at(subtract(index, first.length))),
  };
}

/** `inList` is the condition under which the index is in the list. */
export type ItemTest = (index: Term, inList: Term) => Term;

/** The first or last index that passes the test, or -1. */
export function indexWhere(which: "first" | "last", list: List, test: ItemTest): Term {
  if (!isBounded(list)) {
    const index = freshIndex();
    return { op: which, sort: "Int", args: [index, list.length, test(index, isIndexOf(index, list.length))] };
  }
  const indexes = which === "last" ? indexesOf(list) : indexesOf(list).reverse();
  return indexes.reduce((otherwise, index) => {
    const inList = below(index, list.length);
    return ite(and(inList, test(index, inList)), index, otherwise);
  }, int(-1));
}

export function everyItem(list: List, test: ItemTest): Term {
  if (isBounded(list)) {
    const holdsAt = (index: Term): Term =>
      implies(below(index, list.length), test(index, below(index, list.length)));
    return and(...indexesOf(list).map(holdsAt));
  }
  const index = freshIndex();
  return everyIndex(index, list.length, test(index, isIndexOf(index, list.length)));
}

export function filtered(list: BoundedList, keeps: ItemTest): List {
  let length = ZERO;
  const places = indexesOf(list).map((index) => {
    const inList = below(index, list.length);
    const place = { item: list.at(index), kept: and(inList, keeps(index, inList)), newIndex: length };
    length = add(length, ite(place.kept, ONE, ZERO));
    return place;
  });
  const at = (index: Term): Value =>
    places.reduceRight<Value>(
      (later, { item, kept, newIndex }) => choose(and(kept, equal(newIndex, index)), item, later),
      [],
    );
  return { length, longest: list.longest, at };
}

/** What `slice(start, end)` takes from a list or a string of this length. */
export function sliceBounds(
  length: Term,
  start: Term = ZERO,
  end: Term = length,
): { from: Term; count: Term } {
  const clamped = (index: Term): Term =>
    ite(below(index, ZERO), greatest(add(length, index), ZERO), least(index, length));
  const from = clamped(start);
  return { from, count: greatest(subtract(clamped(end), from), ZERO) };
}

export function sliced(list: List, start?: Term, end?: Term): List {
  const { from, count } = sliceBounds(list.length, start, end);
  return { length: count, longest: list.longest, at: (index) => list.at(add(from, index)) };
}

/** What `same` of laws/law.ts computes, for values that hold no function. */
export function sameContent(left: Value, right: Value): Term {
  if (left === right) return TRUE;
  return compareByType(left, right, (one, other) => {
    if ("term" in one && "term" in other) return equal(one.term, other.term);
    if (one.type === "object" && other.type === "object") {
      const keys = new Set([...one.fields.keys(), ...other.fields.keys()]);
      return and(
        ...[...keys].map((key) => sameContent(present(one.fields.get(key)), present(other.fields.get(key)))),
      );
    }
    if (one.type === "list" && other.type === "list") {
      const sameItems = everyItem(one.list, (index) => sameContent(one.list.at(index), other.list.at(index)));
      return and(equal(one.list.length, other.list.length), sameItems);
    }
    if (one.type === "function") throw new ComparedFunctions();
    return TRUE;
  });
}

export class ComparedFunctions extends Error {}
