// ts-pattern's `match(...).with(...)`, ended by `exhaustive` or `otherwise`.
import type * as Ts from "typescript";
import { and, equal, FALSE, int, not, or, type Term, TRUE, ZERO } from "../smt/terms.ts";
import { plainKeyOf } from "../source/declaration.ts";
import { outside } from "../source/outside.ts";
import { ts, unwrapped } from "../source/ts.ts";
import { type EvalContext, evaluate, hazardUnless, topBindingOf, under } from "./context.ts";
import { apply } from "./operations.ts";
import {
  ABSENT,
  caseOf,
  choose,
  hasType,
  identical,
  isNullish,
  isTruthy,
  present,
  type Value,
} from "./values.ts";

function isFromLibrary(context: EvalContext, node: Ts.Expression, ...names: string[]): boolean {
  const binding = topBindingOf(context, node);
  return binding?.kind === "package" && binding.specifier === "ts-pattern" && names.includes(binding.name);
}

/** Such as "union" for `P.union`. */
function helperOf(context: EvalContext, node: Ts.Expression): string | null {
  return ts.isPropertyAccessExpression(node) && isFromLibrary(context, node.expression, "P", "Pattern")
    ? node.name.text
    : null;
}

function fitsHelper(context: EvalContext, subject: Value, helper: string, node: Ts.Expression): Term {
  const inner = ts.isCallExpression(node)
    ? node.arguments.map((argument) => fits(context, subject, argument))
    : null;
  if (inner !== null && helper === "union") return or(...inner);
  if (inner?.length === 1 && helper === "not") return not(or(...inner));
  if (inner === null && (helper === "_" || helper === "any")) return TRUE;
  if (inner === null && helper === "nullish") return isNullish(subject);
  if (inner === null && helper === "nonNullable") return not(isNullish(subject));
  if (inner === null && (helper === "string" || helper === "number" || helper === "boolean"))
    return hasType(subject, helper);
  throw outside(node, `P.${helper} is not read; use a guard function after the pattern`);
}

function fieldsOf({ properties }: Ts.ObjectLiteralExpression): Map<string, Ts.Expression> {
  const fields = new Map<string, Ts.Expression>();
  for (const property of properties) {
    if (!ts.isPropertyAssignment(property))
      throw outside(property, "this field of a pattern is not read; write name: pattern");
    const key = plainKeyOf(property, property.name);
    if (fields.has(key)) throw outside(property, `this pattern has ${key} twice; remove one`);
    fields.set(key, property.initializer);
  }
  return fields;
}

/** JavaScript builds every pattern and guard, even one that is never tried, and that can throw. */
function build(context: EvalContext, pattern: Ts.Expression): void {
  const node = unwrapped(pattern);
  const buildAll = (parts: Iterable<Ts.Expression>): void => {
    for (const part of parts) build(context, part);
  };
  if (ts.isObjectLiteralExpression(node)) buildAll(fieldsOf(node).values());
  else if (ts.isArrayLiteralExpression(node)) buildAll(node.elements);
  else if (ts.isCallExpression(node) && helperOf(context, node.expression)) buildAll(node.arguments);
  else if (helperOf(context, node) === null) evaluate(context, node);
}

function fitsObject(context: EvalContext, subject: Value, node: Ts.ObjectLiteralExpression): Term {
  hazardUnless(context, not(hasType(subject, "list")), node, "an object's pattern may meet a list");
  const found = caseOf(subject, "object");
  const fields = [...fieldsOf(node)].map(([key, pattern]) => {
    const field = found?.fields.get(key) ?? ABSENT;
    return and(
      not(hasType(field, "absent")),
      fits(under(context, found?.when ?? FALSE), present(field), pattern),
    );
  });
  return and(found?.when ?? FALSE, ...fields);
}

function fits(context: EvalContext, subject: Value, pattern: Ts.Expression): Term {
  const node = unwrapped(pattern);
  const helper = helperOf(context, ts.isCallExpression(node) ? node.expression : node);
  if (helper !== null) return fitsHelper(context, subject, helper, node);
  if (ts.isObjectLiteralExpression(node)) return fitsObject(context, subject, node);
  if (ts.isArrayLiteralExpression(node)) {
    const found = caseOf(subject, "list");
    if (found === undefined) return FALSE;
    const items = node.elements.map((element, index) => fits(context, found.list.at(int(index)), element));
    return and(found.when, equal(found.list.length, int(items.length)), ...items);
  }

  const value = evaluate(context, node);
  if (hasType(value, "object", "list", "function") !== FALSE)
    throw outside(node, "a pattern or guard that is kept elsewhere is not read; write it out in place");
  const number = caseOf(value, "number");
  if (number !== undefined && equal(number.term, ZERO) !== FALSE) {
    throw outside(node, "a pattern tells 0 from -0, which the solver does not; compare with === in a guard");
  }
  return identical(subject, value);
}

interface Clause {
  method: string;
  node: Ts.CallExpression;
}

/** The matched expression and the calls after it, or null if this is no chain that starts at `match`. */
function chainOf(
  context: EvalContext,
  node: Ts.Expression,
): { subject: Ts.Expression; clauses: Clause[] } | null {
  if (!ts.isCallExpression(node)) return null;
  const [subject] = node.arguments;
  if (subject && node.arguments.length === 1 && isFromLibrary(context, node.expression, "match"))
    return { subject, clauses: [] };
  if (!ts.isPropertyAccessExpression(node.expression)) return null;
  const before = chainOf(context, node.expression.expression);
  if (before === null || isEnd(before.clauses.at(-1))) return null;
  return { ...before, clauses: [...before.clauses, { method: node.expression.name.text, node }] };
}

function isEnd(clause: Clause | undefined): boolean {
  return clause !== undefined && ["exhaustive", "otherwise", "run"].includes(clause.method);
}

function conditionOf(context: EvalContext, subject: Value, { method, node }: Clause): Term {
  const tests = node.arguments.slice(0, -1);
  const passes = (at: EvalContext, guard: Ts.Expression): Term =>
    isTruthy(apply(at, evaluate(at, guard), [subject], guard));
  const [first, second] = tests;
  if (method === "otherwise" && tests.length === 0) return TRUE;
  if (method === "when" && first && tests.length === 1) return passes(context, first);
  if (method !== "with" || first === undefined)
    throw outside(node, `.${method} is not read; use with, when, otherwise and exhaustive`);
  if (tests.length === 2 && second && ts.isArrowFunction(unwrapped(second))) {
    const fitting = fits(context, subject, first);
    return and(fitting, passes(under(context, fitting), second));
  }
  return or(...tests.map((pattern) => fits(context, subject, pattern)));
}

export function evaluateMatch(context: EvalContext, node: Ts.CallExpression): Value | null {
  const chain = chainOf(context, node);
  if (chain === null) return null;
  if (!isEnd(chain.clauses.at(-1)))
    throw outside(node, "this match has no end; add exhaustive() or otherwise(...)");

  const subject = evaluate(context, chain.subject);
  let matched = FALSE;
  let value: Value = [];
  for (const clause of chain.clauses) {
    const handler = clause.node.arguments.at(-1);
    if (handler === undefined && (clause.method === "returnType" || isEnd(clause))) continue;
    for (const test of clause.node.arguments.slice(0, -1)) build(context, test);
    const hit = and(not(matched), conditionOf(under(context, not(matched)), subject, clause));
    if (handler === undefined) throw outside(clause.node, "this clause has no handler; give it one");
    // Without selections, ts-pattern passes the subject in their place too.
    const args = clause.method === "otherwise" ? [subject] : [subject, subject];
    value = choose(hit, apply(under(context, hit), evaluate(context, handler), args, handler), value);
    matched = or(matched, hit);
  }
  hazardUnless(context, matched, node, "no pattern may match");
  return value;
}
