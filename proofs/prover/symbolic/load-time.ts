// Code that ran as its module loaded. Data made then is compared with the running program's, but functions
// cannot be compared. One made then may depend on a value that has since changed, so it is refused.
import type * as Ts from "typescript";
import { TermInterpreter } from "../smt/interpret.ts";
import { outside } from "../source/outside.ts";
import { ts, unwrapped } from "../source/ts.ts";
import { type EvalContext, evaluate, topBindingOf } from "./context.ts";
import { concrete } from "./inputs.ts";
import type { Value } from "./values.ts";

/** The JavaScript value of one that has no unknowns. */
export function constantValue(value: Value): unknown {
  return concrete(value, new TermInterpreter(() => 0n));
}

function holdsFunction(value: unknown): boolean {
  if (typeof value === "function") return true;
  return typeof value === "object" && value !== null && Object.values(value).some(holdsFunction);
}

function partOf(member: Ts.Node): Ts.Expression {
  if (ts.isPropertyAssignment(member)) return member.initializer;
  if (ts.isShorthandPropertyAssignment(member)) return member.name;
  return member as Ts.Expression;
}

function refuseComputedFunctions(top: EvalContext, expression: Ts.Expression): void {
  const node = unwrapped(expression);
  if (ts.isArrowFunction(node) || ts.isFunctionExpression(node) || topBindingOf(top, node)) return;
  if (ts.isObjectLiteralExpression(node) || ts.isArrayLiteralExpression(node)) {
    const members: readonly Ts.Node[] = "properties" in node ? node.properties : node.elements;
    for (const member of members) refuseComputedFunctions(top, partOf(member));
    return;
  }
  const computed = ts.isSpreadAssignment(node) || ts.isSpreadElement(node) ? node.expression : node;
  if (holdsFunction(constantValue(evaluate(top, computed))))
    throw outside(
      node,
      "a function that is computed as the file loads is not read; write an arrow function here",
    );
}

/** The value of an expression at the top of a module. */
export function evaluateAtLoad(top: EvalContext, node: Ts.Expression): Value {
  const value = evaluate(top, node);
  refuseComputedFunctions(top, node);
  return value;
}
