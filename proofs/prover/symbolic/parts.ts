// A law's functions, ready to be called on symbolic values.
import { type Term, TRUE } from "../smt/terms.ts";
import { builtInsAreIntact } from "../source/constants.ts";
import type { LawSource } from "../source/declaration.ts";
import { outside } from "../source/outside.ts";
import { ts } from "../source/ts.ts";
import type { EvalContext, Translation } from "./context.ts";
import { evaluateExpression } from "./expressions.ts";
import { closureOf } from "./functions.ts";
import { evaluateAtLoad } from "./load-time.ts";
import { apply } from "./operations.ts";
import { identical, isTruthy, literal, type Value } from "./values.ts";

/** Null if the law has no such part. */
export function callPart(
  translation: Translation,
  written: LawSource,
  name: string,
  args: Value[],
  path: Term = TRUE,
): Value | null {
  const node = written.parts.get(name);
  if (node === undefined) return null;
  if (!builtInsAreIntact())
    throw outside(node, "a loaded file has changed JavaScript's own functions; remove that");
  const context: EvalContext = {
    translation,
    module: written.module,
    scope: null,
    path,
    evaluator: evaluateExpression,
  };
  return apply(
    context,
    ts.isMethodDeclaration(node) ? closureOf(context, node) : evaluateAtLoad(context, node),
    args,
    node,
  );
}

/** A law must return true, and not just a truthy value. */
export function isTrue(value: Value | null): Term {
  return identical(value ?? [], literal(true));
}

/** A missing `given` allows everything. */
export function allows(given: Value | null): Term {
  return given === null ? TRUE : isTruthy(given);
}
