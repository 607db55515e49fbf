// Between domains and symbolic values: any value of a domain, whether a value is in one, and the
// JavaScript value that it stands for once the unknowns are known.
import { type Domain, fittedString, MAX_LENGTH, type StringDomain } from "../domain.ts";
import type { TermInterpreter } from "../smt/interpret.ts";
import {
  add,
  and,
  below,
  constant,
  equal,
  FALSE,
  greatest,
  int,
  isInRange,
  ite,
  nearestToZero,
  not,
  ONE,
  or,
  type Range,
  subtract,
  type Term,
  TRUE,
  ZERO,
} from "../smt/terms.ts";
import { hasAtMostCodePoints, isPrefixOf, isSuffixOf } from "../smt/text.ts";
import { everyItem, fixedList } from "./lists.ts";
import {
  ABSENT,
  type Case,
  caseOf,
  choose,
  hasType,
  identical,
  listValue,
  literal,
  object,
  scalar,
  type Value,
} from "./values.ts";

/** A list that its schema keeps this short is unrolled whole. */
const SHORT_LIST = 8;
const MEASURED_ITEMS = 4;
const LONGEST_SHOWN_LIST = 100_000n;

function rangeOf(min: number, max: number): Range {
  return { min: BigInt(min), max: BigInt(max) };
}

function anyInteger(name: string, indexes: Term[], range: Range): Term {
  const unknown: Term = { op: "unknown", sort: "Int", name, args: indexes, range };
  // A plain unknown's range is asserted. An item's would need a quantifier, so it is forced into range.
  return indexes.length === 0 ? unknown : ite(isInRange(unknown, range), unknown, int(nearestToZero(range)));
}

function isStringIn({ min, max, prefix, suffix }: StringDomain, text: Term): Term {
  return and(
    min === 0 ? TRUE : not(hasAtMostCodePoints(text, min - 1)),
    max === MAX_LENGTH ? TRUE : hasAtMostCodePoints(text, max),
    prefix === "" ? TRUE : isPrefixOf(constant(prefix), text),
    suffix === "" ? TRUE : isSuffixOf(constant(suffix), text),
  );
}

function anyString(domain: StringDomain, name: string, indexes: Term[]): Term {
  const unknown: Term = {
    op: "unknown",
    sort: "String",
    name,
    args: indexes,
    range: { min: null, max: null },
  };
  return ite(isStringIn(domain, unknown), unknown, constant(fittedString(domain, "")));
}

function anyOf(options: Value[], name: string, indexes: Term[]): Value {
  const choice = anyInteger(name, indexes, rangeOf(0, options.length - 1));
  return options.reduceRight((later, option, place) => choose(equal(choice, int(place)), option, later));
}

/** Stands for every value of the domain or, with `listBound`, every one whose lists are no longer. */
export function anyValue(
  domain: Domain,
  name: string,
  listBound: number | null,
  indexes: Term[] = [],
): Value {
  const part = (of: Domain, place: number): Value => anyValue(of, `${name}_${place}`, listBound, indexes);
  switch (domain.kind) {
    case "literal":
      return literal(domain.value);
    case "integer":
    case "bigint":
      return scalar(domain.kind === "integer" ? "number" : "bigint", anyInteger(name, indexes, domain.range));
    case "string":
      return scalar("string", anyString(domain, name, indexes));
    case "union":
      return anyOf(domain.options.map(part), name, indexes);
    case "tuple":
      return listValue(fixedList(domain.items.map(part)));
    case "object": {
      const fields = Object.entries(domain.fields).map(([key, of], place): [string, Value] => {
        const field = part(of, place);
        return [
          key,
          domain.optional.includes(key) ? anyOf([ABSENT, field], `${name}_has${place}`, indexes) : field,
        ];
      });
      return object(new Map(fields));
    }
    case "list": {
      const max = listBound === null ? domain.max : Math.min(domain.max, Math.max(domain.min, listBound));
      return listValue({
        length: anyInteger(name, indexes, rangeOf(domain.min, max)),
        longest: listBound !== null || max <= SHORT_LIST ? max : null,
        at: (index) => anyValue(domain.item, `${name}_item`, listBound, [...indexes, index]),
      });
    }
    case "float":
      throw new Error("a domain with fractions reached the solver");
  }
}

export function isIn(domain: Domain, value: Value): Term {
  switch (domain.kind) {
    case "literal":
      return identical(value, literal(domain.value));
    case "integer":
    case "bigint": {
      const found = caseOf(value, domain.kind === "integer" ? "number" : "bigint");
      return found ? and(found.when, isInRange(found.term, domain.range)) : FALSE;
    }
    case "float":
      return FALSE;
    case "string": {
      const found = caseOf(value, "string");
      return found ? and(found.when, isStringIn(domain, found.term)) : FALSE;
    }
    case "union":
      return or(...domain.options.map((option) => isIn(option, value)));
    case "object": {
      const found = caseOf(value, "object");
      if (found === undefined) return FALSE;
      const fits = (key: string): Term => {
        const [of, field] = [domain.fields[key], found.fields.get(key) ?? ABSENT];
        const mayLack = of === undefined || domain.optional.includes(key);
        return or(mayLack ? hasType(field, "absent") : FALSE, of === undefined ? FALSE : isIn(of, field));
      };
      return and(
        found.when,
        ...[...new Set([...Object.keys(domain.fields), ...found.fields.keys()])].map(fits),
      );
    }
    case "tuple":
    case "list": {
      const found = caseOf(value, "list");
      if (found === undefined) return FALSE;
      const { length, at } = found.list;
      if (domain.kind === "tuple") {
        const items = domain.items.map((item, index) => isIn(item, at(int(index))));
        return and(found.when, equal(length, int(items.length)), ...items);
      }
      const items = everyItem(found.list, (index) => isIn(domain.item, at(index)));
      return and(found.when, isInRange(length, rangeOf(domain.min, domain.max)), items);
    }
  }
}

/** The sum of `measure` over a value and its parts. Only the first items of a long list count. */
function totalOf(value: Value, measure: (each: Case, of: Value) => Term): Term {
  const partsOf = (each: Case): Term[] => {
    if (each.type === "object") return [...each.fields.values()].map((field) => totalOf(field, measure));
    if (each.type !== "list") return [];
    const { length, longest, at } = each.list;
    return Array.from({ length: Math.min(longest ?? MEASURED_ITEMS, SHORT_LIST) }, (_, index) =>
      ite(below(int(index), length), totalOf(at(int(index)), measure), ZERO),
    );
  };
  return value.reduce(
    (others, each) => ite(each.when, partsOf(each).reduce(add, measure(each, value)), others),
    ZERO,
  );
}

function itemCount(each: Case): Term {
  return each.type === "list" ? each.list.length : ZERO;
}

function magnitude(each: Case): Term {
  return each.type === "number" || each.type === "bigint"
    ? greatest(each.term, subtract(ZERO, each.term))
    : ZERO;
}

function optionalParts(each: Case, of: Value): Term {
  const isNothing = ({ type }: Case): boolean => type === "null" || type === "undefined" || type === "absent";
  return !isNothing(each) && of.some(isNothing) ? ONE : ZERO;
}

/** What makes a counterexample small, in this order: few items in lists, integers near zero, and few optional parts. */
export function sizesOf(value: Value): Term[] {
  return [itemCount, magnitude, optionalParts].map((measure) => totalOf(value, measure));
}

export class TooLargeToShow extends Error {}

export function nullIfTooLarge(error: unknown): null {
  if (error instanceof TooLargeToShow) return null;
  throw error;
}

const NOT_THERE = Symbol("absent");

export function concrete(value: Value, known: TermInterpreter): unknown {
  const found = value.find(({ when }) => known.isTrue(when));
  switch (found?.type) {
    case "number":
      return Number(known.integer(found.term));
    case "bigint":
      return known.integer(found.term);
    case "string":
      return known.string(found.term);
    case "boolean":
      return known.isTrue(found.term);
    case "null":
      return null;
    case "absent":
      return NOT_THERE;
    case "function":
      return found.call;
    case "object": {
      const entries = [...found.fields].map(([key, field]) => [key, concrete(field, known)]);
      return Object.fromEntries(entries.filter(([, field]) => field !== NOT_THERE));
    }
    case "list": {
      const length = known.integer(found.list.length);
      if (length > LONGEST_SHOWN_LIST) throw new TooLargeToShow(`it may fail for a list of ${length} items`);
      return Array.from({ length: Number(length) }, (_, index) => concrete(found.list.at(int(index)), known));
    }
    default:
      return undefined;
  }
}
