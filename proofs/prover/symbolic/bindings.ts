// Declares local names, with destructuring and defaults.
import type * as Ts from "typescript";
import { int } from "../smt/terms.ts";
import { plainKeyOf } from "../source/declaration.ts";
import { boundNames } from "../source/modules.ts";
import { outside } from "../source/outside.ts";
import { ts } from "../source/ts.ts";
import { type EvalContext, evaluateIf, hazardUnless, type LocalScope, type Variable } from "./context.ts";
import { itemAt } from "./lists.ts";
import { expectList, fieldOf } from "./operations.ts";
import { choose, hasType, type Value, withoutTypes } from "./values.ts";

export type Scoped = EvalContext & { scope: LocalScope };

/** Names hide outer ones from the start of their block, even before their own line. */
export function withNames<Outer extends EvalContext>(
  context: Outer,
  names: Ts.BindingName[],
): Outer & Scoped {
  return {
    ...context,
    scope: { names: new Map(names.flatMap(boundNames).map((name) => [name, null])), outer: context.scope },
  };
}

export function bindElement(
  context: Scoped,
  element: Ts.ParameterDeclaration | Ts.BindingElement,
  given: Value,
  variable: Variable | null = null,
): void {
  if (element.dotDotDotToken) throw outside(element, "a rest is not read; name each part");
  const { initializer } = element;
  const lacking = hasType(given, "undefined");
  const value = initializer
    ? choose(lacking, evaluateIf(context, lacking, initializer), withoutTypes(given, "undefined"))
    : given;
  bind(context, element.name, value, variable);
}

/** `variable` is null unless the names are declared with `let`. */
export function bind(context: Scoped, name: Ts.BindingName, value: Value, variable: Variable | null): void {
  if (ts.isIdentifier(name)) {
    if (name.text === "this") throw outside(name, "a rule has no this; remove the parameter");
    context.scope.names.set(name.text, { value, variable });
    return;
  }
  const isObject = ts.isObjectBindingPattern(name);
  hazardUnless(context, hasType(value, isObject ? "object" : "list"), name, "this may have no such parts");
  for (const [index, element] of name.elements.entries()) {
    if (ts.isOmittedExpression(element)) continue;
    const part = isObject
      ? fieldOf(context, value, plainKeyOf(element, element.propertyName ?? element.name), element)
      : itemAt(expectList(context, value, element), int(index));
    bindElement(context, element, part, variable);
  }
}
