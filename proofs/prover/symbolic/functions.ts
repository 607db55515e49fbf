// Functions and their statements. Nothing can be changed, so all that a statement does is return or not.
import type * as Ts from "typescript";
import { and, FALSE, int, not, or, type Term, TRUE } from "../smt/terms.ts";
import { keyOf } from "../source/declaration.ts";
import { namesIn } from "../source/modules.ts";
import { outside } from "../source/outside.ts";
import { ts } from "../source/ts.ts";
import { type Context, demand, evaluate, evaluateIf, type Scope, under } from "./context.ts";
import { fieldOf, itemOf, strictlyEqual } from "./operations.ts";
import { type FunctionNode, screen } from "./screen.ts";
import { callable, choose, hasType, isTruthy, UNDEFINED, type Value, without } from "./values.ts";

const MAX_NESTED_CALLS = 64;

type Scoped = Context & { scope: Scope };

/** Names hide outer ones from the start of their block, even before their own line. */
function withNames(context: Context, names: Ts.BindingName[]): Scoped {
  return {
    ...context,
    scope: { names: new Map(names.flatMap(namesIn).map((name) => [name, null])), outer: context.scope },
  };
}

function declaredIn(statements: readonly Ts.Statement[]): Ts.BindingName[] {
  return statements
    .filter(ts.isVariableStatement)
    .flatMap((each) => each.declarationList.declarations.map(({ name }) => name));
}

function bindElement(
  context: Scoped,
  element: Ts.ParameterDeclaration | Ts.BindingElement,
  given: Value,
): void {
  if (element.dotDotDotToken) throw outside(element, "a rest is not read; name each part");
  const { initializer } = element;
  const lacking = hasType(given, "undefined");
  const value = initializer
    ? choose(lacking, evaluateIf(context, lacking, initializer), without(given, "undefined"))
    : given;
  bind(context, element.name, value);
}

function bind(context: Scoped, name: Ts.BindingName, value: Value): void {
  if (ts.isIdentifier(name)) {
    if (name.text === "this") throw outside(name, "a rule has no this; remove the parameter");
    context.scope.names.set(name.text, value);
    return;
  }
  demand(
    context,
    hasType(value, ts.isObjectBindingPattern(name) ? "object" : "list"),
    name,
    "this may have no such parts",
  );
  for (const [index, element] of name.elements.entries()) {
    if (ts.isOmittedExpression(element)) continue;
    const part = ts.isObjectBindingPattern(name)
      ? fieldOf(context, value, keyOf(element, element.propertyName ?? element.name), element)
      : itemOf(context, value, int(index), element);
    bindElement(context, element, part);
  }
}

/** When statements have returned, and what. */
interface Outcome {
  returned: Term;
  value: Value;
}

const GOES_ON: Outcome = { returned: FALSE, value: [] };

function thenOutcome(first: Outcome, second: Outcome): Outcome {
  return {
    returned: or(first.returned, second.returned),
    value: choose(first.returned, first.value, second.value),
  };
}

function runIf(context: Context, condition: Term, statements: readonly Ts.Statement[]): Outcome {
  if (condition === FALSE) return GOES_ON;
  const { returned, value } = runBlock(under(context, condition), statements);
  return { returned: and(condition, returned), value };
}

function runSwitch(outer: Context, { expression, caseBlock: { clauses } }: Ts.SwitchStatement): Outcome {
  const subject = evaluate(outer, expression);
  const context = withNames(outer, declaredIn(clauses.flatMap((clause) => [...clause.statements])));
  let matched = FALSE;
  const hits = clauses.map((clause) => {
    if (ts.isDefaultClause(clause)) return null;
    const hit = and(
      not(matched),
      strictlyEqual(context, subject, evaluate(context, clause.expression), clause),
    );
    matched = or(matched, hit);
    return hit;
  });

  let outcome = GOES_ON;
  let fallsThrough = FALSE;
  for (const [index, clause] of clauses.entries()) {
    const entered = or(fallsThrough, hits[index] ?? not(matched));
    const inner = runBlock(under(context, entered), clause.statements);
    outcome = thenOutcome(outcome, { returned: and(entered, inner.returned), value: inner.value });
    fallsThrough = and(entered, not(inner.returned));
  }
  return outcome;
}

function runStatement(context: Scoped, node: Ts.Statement): Outcome {
  if (ts.isReturnStatement(node))
    return { returned: TRUE, value: node.expression ? evaluate(context, node.expression) : UNDEFINED };
  if (ts.isBlock(node)) return runBlock(context, node.statements);
  if (ts.isSwitchStatement(node)) return runSwitch(context, node);
  if (ts.isThrowStatement(node)) {
    demand(context, FALSE, node, "this may throw");
    return { returned: TRUE, value: [] };
  }
  if (ts.isIfStatement(node)) {
    const condition = isTruthy(evaluate(context, node.expression));
    const then = runIf(context, condition, [node.thenStatement]);
    return thenOutcome(then, runIf(context, not(condition), node.elseStatement ? [node.elseStatement] : []));
  }
  if (ts.isVariableStatement(node)) {
    for (const declaration of node.declarationList.declarations) {
      if (declaration.initializer === undefined)
        throw outside(declaration, "this const has no value; give it one");
      bind(context, declaration.name, evaluate(context, declaration.initializer));
    }
  }
  return GOES_ON;
}

function runBlock(outer: Context, statements: readonly Ts.Statement[]): Outcome {
  const context = withNames(outer, declaredIn(statements));
  let outcome = GOES_ON;
  for (const statement of statements) {
    const path = and(context.path, not(outcome.returned));
    if (outcome.returned === TRUE) break;
    outcome = thenOutcome(outcome, runStatement({ ...context, path }, statement));
  }
  return outcome;
}

export function closureOf(outer: Context, node: FunctionNode): Value {
  return callable((args, path) => {
    const { calling } = outer.translation;
    if (calling.length > MAX_NESTED_CALLS)
      throw outside(node, "recursion is not read; use an invariant over a step");
    screen(node);
    calling.push(node);
    try {
      const context = withNames(
        { ...outer, path },
        node.parameters.map(({ name }) => name),
      );
      for (const [index, parameter] of node.parameters.entries())
        bindElement(context, parameter, args[index] ?? UNDEFINED);
      if (node.body === undefined) return UNDEFINED;
      if (!ts.isBlock(node.body)) return evaluate(context, node.body);
      const { returned, value } = runBlock(context, node.body.statements);
      return choose(returned, value, UNDEFINED);
    } finally {
      calling.pop();
    }
  });
}
