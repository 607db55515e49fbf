// A JavaScript value that depends on unknowns. It has one case for each type that it may have, and the
// cases' conditions exclude each other.
import type { Literal } from "../domain.ts";
import { and, bool, constant, equal, FALSE, int, ite, not, or, type Term, TRUE, ZERO } from "../smt/terms.ts";
import { EMPTY_TEXT } from "../smt/text.ts";

export interface List {
  length: Term;
  /** No list of this value is longer. Null if no small bound is known. */
  longest: number | null;
  /** Meaningful for an index below `length`. */
  at(index: Term): Value;
}

/** `path` is the condition under which the call happens. */
type Callable = (args: readonly Value[], path: Term) => Value;

type Fields = ReadonlyMap<string, Value>;
type ScalarType = "number" | "bigint" | "string" | "boolean";

export type Case = { when: Term } & (
  | { type: "number"; term: Term }
  | { type: "bigint"; term: Term }
  | { type: "string"; term: Term }
  | { type: "boolean"; term: Term }
  /** Only a field can be absent. It reads as undefined, but a spread skips it. */
  | { type: "null" | "undefined" | "absent" }
  | { type: "object"; fields: Fields }
  | { type: "list"; list: List }
  | { type: "function"; call: Callable }
);

/** No case at all is the value of code that cannot be reached. */
export type Value = readonly Case[];

export const UNDEFINED: Value = [{ type: "undefined", when: TRUE }];
export const ABSENT: Value = [{ type: "absent", when: TRUE }];

export const scalar = (type: ScalarType, term: Term): Value => [{ type, term, when: TRUE }];
export const object = (fields: Fields): Value => [{ type: "object", fields, when: TRUE }];
export const listValue = (items: List): Value => [{ type: "list", list: items, when: TRUE }];
export const callable = (call: Callable): Value => [{ type: "function", call, when: TRUE }];

export function record(fields: Record<string, Value>): Value {
  return object(new Map(Object.entries(fields)));
}

export function literal(value: Literal): Value {
  if (value === undefined) return UNDEFINED;
  if (value === null) return [{ type: "null", when: TRUE }];
  if (typeof value === "boolean") return scalar("boolean", bool(value));
  if (typeof value === "string") return scalar("string", constant(value));
  return scalar(typeof value === "bigint" ? "bigint" : "number", int(value));
}

export function caseOf<Type extends Case["type"]>(
  value: Value,
  type: Type,
): (Case & { type: Type }) | undefined {
  return value.find((each): each is Case & { type: Type } => each.type === type);
}

export function hasType(value: Value, ...types: Case["type"][]): Term {
  return or(...value.filter(({ type }) => types.includes(type)).map(({ when }) => when));
}

export function withoutTypes(value: Value, ...types: Case["type"][]): Value {
  return value.filter(({ type }) => !types.includes(type));
}

function chooseList(condition: Term, then: List, otherwise: List): List {
  const isBounded = then.longest !== null && otherwise.longest !== null;
  return {
    length: ite(condition, then.length, otherwise.length),
    longest: isBounded ? Math.max(then.longest ?? 0, otherwise.longest ?? 0) : null,
    at: (index) => choose(condition, then.at(index), otherwise.at(index)),
  };
}

function chooseCase(condition: Term, then: Case, otherwise: Case): Case {
  if ("term" in then && "term" in otherwise)
    return { ...then, term: ite(condition, then.term, otherwise.term) };
  if (then.type === "list" && otherwise.type === "list") {
    return { ...then, list: chooseList(condition, then.list, otherwise.list) };
  }
  if (then.type === "function" && otherwise.type === "function") {
    const call: Callable = (args, path) =>
      choose(
        condition,
        then.call(args, and(path, condition)),
        otherwise.call(args, and(path, not(condition))),
      );
    return { ...then, call };
  }
  if (then.type !== "object" || otherwise.type !== "object") return then;

  const keys = new Set([...then.fields.keys(), ...otherwise.fields.keys()]);
  const fieldOf = (key: string): Value =>
    choose(condition, then.fields.get(key) ?? ABSENT, otherwise.fields.get(key) ?? ABSENT);
  return { ...then, fields: new Map([...keys].map((key) => [key, fieldOf(key)])) };
}

/** `condition ? then : otherwise` */
export function choose(condition: Term, then: Value, otherwise: Value): Value {
  if (condition === TRUE || then === otherwise) return then;
  if (condition === FALSE) return otherwise;
  const types = new Set([...then, ...otherwise].map(({ type }) => type));
  const cases = [...types].map((type): Case => {
    const [a, b] = [caseOf(then, type), caseOf(otherwise, type)];
    const merged = a && b ? chooseCase(condition, a, b) : ((a ?? b) as Case);
    return { ...merged, when: ite(condition, a?.when ?? FALSE, b?.when ?? FALSE) };
  });
  return cases.filter(({ when }) => when !== FALSE);
}

/** A field's value as code sees it. */
export function present(field: Value = ABSENT): Value {
  return choose(hasType(field, "absent"), UNDEFINED, withoutTypes(field, "absent"));
}

export function isNullish(value: Value): Term {
  return hasType(value, "null", "undefined");
}

export function isTruthy(value: Value): Term {
  const truthOf = (each: Case): Term => {
    if (each.type === "boolean") return each.term;
    if (each.type === "string") return not(equal(each.term, EMPTY_TEXT));
    if ("term" in each) return not(equal(each.term, ZERO));
    return bool(each.type === "object" || each.type === "list" || each.type === "function");
  };
  return or(...value.map((each) => and(each.when, truthOf(each))));
}

/** Where both have the same type, what `compare` says of them. */
export function compareByType(left: Value, right: Value, compare: (left: Case, right: Case) => Term): Term {
  const agreements = left.map((one) => {
    const other = caseOf(right, one.type);
    return other === undefined ? FALSE : and(one.when, other.when, compare(one, other));
  });
  return or(...agreements);
}

/** `===`, for values that are not both objects. */
export function identical(left: Value, right: Value): Term {
  return compareByType(left, right, (one, other) =>
    "term" in one && "term" in other ? equal(one.term, other.term) : TRUE,
  );
}
