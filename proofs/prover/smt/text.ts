// Formulas over strings. A character of the solver stands for one UTF-16 code unit, as in JavaScript.
import {
  and,
  atMost,
  constant,
  equal,
  int,
  or,
  type Scalar,
  type Sort,
  type Term,
  type TextOperator,
} from "./terms.ts";

/** What each operator computes, as SMT-LIB defines it. "fits" is ours: see `hasAtMostCodePoints`. */
const MEANINGS: Record<TextOperator, (...args: never[]) => Scalar> = {
  "str.++": (left: string, right: string) => left + right,
  "str.len": (whole: string) => BigInt(whole.length),
  "str.prefixof": (part: string, whole: string) => whole.startsWith(part),
  "str.suffixof": (part: string, whole: string) => whole.endsWith(part),
  "str.contains": (whole: string, part: string) => whole.includes(part),
  "str.indexof": (whole: string, part: string) => BigInt(whole.indexOf(part)),
  "str.substr": (whole: string, from: bigint, count: bigint) =>
    from < 0n || count < 0n ? "" : whole.slice(Number(from), Number(from + count)),
  fits: (whole: string, count: bigint) => [...whole].length <= count,
};

export function isTextOperator(op: string): op is TextOperator {
  return op in MEANINGS;
}

export function computeText(op: TextOperator, args: Scalar[]): Scalar {
  return MEANINGS[op](...(args as never[]));
}

function operator(op: TextOperator, sort: Sort) {
  return (...args: Term[]): Term => {
    const values = args.flatMap((arg) => (arg.op === "constant" ? [arg.value] : []));
    return values.length === args.length ? constant(computeText(op, values)) : { op, sort, args };
  };
}

export const EMPTY_TEXT = constant("");

export const joinedText = operator("str.++", "String");
export const lengthOf = operator("str.len", "Int");
export const isPrefixOf = operator("str.prefixof", "Bool");
export const isSuffixOf = operator("str.suffixof", "Bool");
export const contains = operator("str.contains", "Bool");
export const substring = operator("str.substr", "String");

export function positionOf(whole: Term, part: Term): Term {
  return operator("str.indexof", "Int")(whole, part, int(0));
}

/** zod measures a string in code points, and each of those is one or two code units. */
export function hasAtMostCodePoints(whole: Term, count: number): Term {
  if (count === 0) return equal(whole, EMPTY_TEXT);
  const length = lengthOf(whole);
  // The two comparisons decide most cases, and spare the solver a regular expression.
  return or(
    atMost(length, int(count)),
    and(atMost(length, int(2 * count)), operator("fits", "Bool")(whole, int(count))),
  );
}
