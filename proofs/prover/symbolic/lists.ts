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
import { alike, choose, type List, present, type Value } from "./values.ts";

export type BoundedList = List & { longest: number };

export function indexesOf(list: BoundedList): Term[] {
  return Array.from({ length: list.longest }, (_, index) => int(index));
}

export function isBounded(list: List): list is BoundedList {
  return list.longest !== null;
}

export function listOf(items: readonly Value[]): List {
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

/** `test` also gets the condition under which its index is in the list. */
export function everyItem(list: List, test: (index: Term, inList: Term) => Term): Term {
  if (isBounded(list)) {
    const holdsAt = (index: Term): Term =>
      implies(below(index, list.length), test(index, below(index, list.length)));
    return and(...indexesOf(list).map(holdsAt));
  }
  const index = freshIndex();
  return everyIndex(index, list.length, test(index, isIndexOf(index, list.length)));
}

export function filtered(list: BoundedList, keeps: (index: Term, inList: Term) => Term): List {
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

export function sliced(list: List, start: Term = ZERO, end: Term = list.length): List {
  const placeOf = (index: Term): Term =>
    ite(below(index, ZERO), greatest(add(list.length, index), ZERO), least(index, list.length));
  const [from, to] = [placeOf(start), placeOf(end)];
  return {
    length: greatest(subtract(to, from), ZERO),
    longest: list.longest,
    at: (index) => list.at(add(from, index)),
  };
}

/** What `same` of laws/law.ts computes, for values that hold no function. */
export function sameContent(left: Value, right: Value): Term {
  if (left === right) return TRUE;
  return alike(left, right, (one, other) => {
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
