// Formulas over integers, booleans and strings. Constants are folded as terms are built, so that a branch
// which cannot be taken is never read.
export type Sort = "Int" | "Bool" | "String";
export type Scalar = bigint | boolean | string;

/** The values that an unknown may take. Null is no bound. */
export interface Range {
  min: bigint | null;
  max: bigint | null;
}

export type TextOperator =
  | "str.++"
  | "str.len"
  | "str.prefixof"
  | "str.suffixof"
  | "str.contains"
  | "str.indexof"
  | "str.substr"
  | "fits";

type Operator = "+" | "-" | "*" | "div" | "<" | "<=" | "=" | "and" | "or" | "not" | "ite";

interface Node {
  sort: Sort;
  args: readonly Term[];
}

export interface Unknown extends Node {
  /** With arguments, it is a part of a list's items, and a function of their indexes. */
  op: "unknown";
  name: string;
  /** Applies to an integer only. */
  range: Range;
}

export type Term =
  | Unknown
  | (Node & { op: Operator })
  | (Node & { op: TextOperator })
  | (Node & { op: "constant"; value: Scalar })
  /** Stands for any index of a list. */
  | (Node & { op: "index"; name: string })
  /** Its arguments are an index, a length, and what holds for each index below that length. */
  | (Node & { op: "every" })
  /** With the same arguments, the first or last index for which it holds, or -1. */
  | (Node & { op: "first" | "last" });

export const TRUE: Term = { op: "constant", sort: "Bool", args: [], value: true };
export const FALSE: Term = { op: "constant", sort: "Bool", args: [], value: false };

export function bool(value: boolean): Term {
  return value ? TRUE : FALSE;
}

export function int(value: bigint | number): Term {
  return { op: "constant", sort: "Int", args: [], value: BigInt(value) };
}

export function constant(value: Scalar): Term {
  if (typeof value === "string") return { op: "constant", sort: "String", args: [], value };
  return typeof value === "boolean" ? bool(value) : int(value);
}

export const ZERO = int(0);
export const ONE = int(1);

export function constantOf(term: Term): bigint | null {
  return term.op === "constant" && typeof term.value === "bigint" ? term.value : null;
}

let indexes = 0;

export function freshIndex(): Term {
  return { op: "index", sort: "Int", args: [], name: `i${++indexes}` };
}

/** As in SMT-LIB, for a positive divisor. */
export function floorDivide(dividend: bigint, divisor: bigint): bigint {
  return dividend / divisor - (dividend % divisor < 0n ? 1n : 0n);
}

function arithmetic(op: Operator, compute: (left: bigint, right: bigint) => bigint | boolean, sort: Sort) {
  return (left: Term, right: Term): Term => {
    const [a, b] = [constantOf(left), constantOf(right)];
    if (a === null || b === null) return { op, sort, args: [left, right] };
    return constant(compute(a, b));
  };
}

export const add = arithmetic("+", (a, b) => a + b, "Int");
export const subtract = arithmetic("-", (a, b) => a - b, "Int");
export const multiply = arithmetic("*", (a, b) => a * b, "Int");
export const divide = arithmetic("div", floorDivide, "Int");
export const below = arithmetic("<", (a, b) => a < b, "Bool");
export const atMost = arithmetic("<=", (a, b) => a <= b, "Bool");

export function equal(left: Term, right: Term): Term {
  if (left === right) return TRUE;
  if (left.op === "constant" && right.op === "constant") return bool(left.value === right.value);
  return { op: "=", sort: "Bool", args: [left, right] };
}

export function not(term: Term): Term {
  if (term.op === "constant") return bool(!term.value);
  return term.op === "not" ? (term.args[0] as Term) : { op: "not", sort: "Bool", args: [term] };
}

function connective(op: "and" | "or", neutral: Term, decisive: Term) {
  return (...terms: Term[]): Term => {
    if (terms.includes(decisive)) return decisive;
    const args = [...new Set(terms)].filter((term) => term !== neutral);
    return args.length > 1 ? { op, sort: "Bool", args } : (args[0] ?? neutral);
  };
}

export const and = connective("and", TRUE, FALSE);
export const or = connective("or", FALSE, TRUE);

export function implies(premise: Term, conclusion: Term): Term {
  return or(not(premise), conclusion);
}

export function ite(condition: Term, then: Term, otherwise: Term): Term {
  if (condition === TRUE || equal(then, otherwise) === TRUE) return then;
  if (condition === FALSE) return otherwise;
  if (then === TRUE && otherwise === FALSE) return condition;
  if (then === FALSE && otherwise === TRUE) return not(condition);
  return { op: "ite", sort: then.sort, args: [condition, then, otherwise] };
}

export function least(left: Term, right: Term): Term {
  return ite(atMost(left, right), left, right);
}

export function greatest(left: Term, right: Term): Term {
  return ite(atMost(left, right), right, left);
}

export function isInRange(term: Term, { min, max }: Range): Term {
  return and(min === null ? TRUE : atMost(int(min), term), max === null ? TRUE : atMost(term, int(max)));
}

export function nearestToZero({ min, max }: Range): bigint {
  if (min !== null && min > 0n) return min;
  return max !== null && max < 0n ? max : 0n;
}

export function isIndexOf(index: Term, length: Term): Term {
  return and(atMost(ZERO, index), below(index, length));
}

export function everyIndex(index: Term, length: Term, body: Term): Term {
  return body === TRUE ? TRUE : { op: "every", sort: "Bool", args: [index, length, body] };
}
