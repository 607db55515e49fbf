// The value of a function: it is read anew, with its arguments, at each call.
import { outside } from "../source/outside.ts";
import { ts } from "../source/ts.ts";
import { bindElement, withNames } from "./bindings.ts";
import { type EvalContext, evaluate } from "./context.ts";
import { runFunctionBody } from "./statements.ts";
import { checkSyntax, type FunctionNode } from "./syntax.ts";
import { callable, UNDEFINED, type Value } from "./values.ts";

const MAX_NESTED_CALLS = 64;

export function closureOf(outer: EvalContext, node: FunctionNode): Value {
  return callable((args, path) => {
    const { calling } = outer.translation;
    if (calling.length > MAX_NESTED_CALLS)
      throw outside(node, "recursion is not read; use an invariant over a step");
    checkSyntax(node);
    calling.push(node);
    try {
      const context = withNames(
        { ...outer, path },
        node.parameters.map(({ name }) => name),
      );
      for (const [index, parameter] of node.parameters.entries())
        bindElement(context, parameter, args[index] ?? UNDEFINED);
      if (node.body === undefined) return UNDEFINED;
      return ts.isBlock(node.body) ? runFunctionBody(context, node.body) : evaluate(context, node.body);
    } finally {
      calling.pop();
    }
  });
}
