// The value of a name: a local, or a constant or function at the top of a module.
import type * as Ts from "typescript";
import { TRUE } from "../smt/terms.ts";
import { lawApiNameOf } from "../source/declaration.ts";
import type { Binding } from "../source/modules.ts";
import { outside } from "../source/outside.ts";
import { ts } from "../source/ts.ts";
import { type EvalContext, globalNameOf, scopeDeclaring, topBindingOf } from "./context.ts";
import { closureOf } from "./functions.ts";
import { ComparedFunctions, sameContent } from "./lists.ts";
import { constantValue, evaluateAtLoad } from "./load-time.ts";
import { callable, literal, scalar, UNDEFINED, type Value } from "./values.ts";

function agrees(read: unknown, running: unknown): boolean {
  if (typeof read === "function") return typeof running === "function";
  if (typeof read !== "object" || typeof running !== "object" || read === null || running === null)
    return read === running;
  return Object.keys({ ...read, ...running }).every(
    (key) => key in read && key in running && agrees(Reflect.get(read, key), Reflect.get(running, key)),
  );
}

function declaredValue(
  { translation, evaluator }: EvalContext,
  binding: Binding & { kind: "declared" },
  use: Ts.Node,
): Value {
  const { module, name, node } = binding;
  const known = translation.constants.get(node);
  if (known === null) throw outside(use, `${name} is defined by itself; give it a value of its own`);
  if (known !== undefined) return known;

  translation.constants.set(node, null);
  const top: EvalContext = { translation, module, scope: null, path: TRUE, evaluator };
  const { result: value, hazards } = translation.withHazards(() =>
    ts.isFunctionDeclaration(node) ? closureOf(top, node) : evaluateAtLoad(top, node),
  );
  const [hazard] = hazards;
  if (hazard !== undefined) throw outside(hazard.node, `${hazard.what}; write out the value of ${name}`);

  const running = translation.program.constants.unchanged(module, name);
  if (running === null || !agrees(constantValue(value), running.value)) {
    throw outside(node, `${name} is changed after it is declared; declare it with its final value`);
  }
  translation.constants.set(node, value);
  return value;
}

function sameAt(node: Ts.Node): Value {
  return callable(([left = UNDEFINED, right = UNDEFINED]) => {
    try {
      return scalar("boolean", sameContent(left, right));
    } catch (error) {
      throw error instanceof ComparedFunctions
        ? outside(node, "functions cannot be compared; compare their results")
        : error;
    }
  });
}

const GLOBAL_CONSTANTS = new Map([
  ["undefined", UNDEFINED],
  ["Number.MAX_SAFE_INTEGER", literal(Number.MAX_SAFE_INTEGER)],
  ["Number.MIN_SAFE_INTEGER", literal(Number.MIN_SAFE_INTEGER)],
]);

/** Null if `node` is not a name, but a field of some value. */
export function valueOfName(
  context: EvalContext,
  node: Ts.Identifier | Ts.PropertyAccessExpression,
): Value | null {
  if (ts.isIdentifier(node) && scopeDeclaring(context, node.text) !== null) {
    const local = scopeDeclaring(context, node.text)?.names.get(node.text);
    if (!local) throw outside(node, `${node.text} is used before it is declared; move its declaration up`);
    if (local.variable !== null && !context.translation.isReadable(local.variable))
      throw outside(node, `a let is not read inside map; copy ${node.text} to a const first`);
    return local.value;
  }

  const global = globalNameOf(context, node);
  const constant = GLOBAL_CONSTANTS.get(global ?? "");
  if (constant !== undefined) return constant;
  if (global !== null) throw outside(node, `${global} is not read; pass what it gives as an input`);

  const binding = topBindingOf(context, node);
  if (binding === undefined) return null;
  if (lawApiNameOf(context.translation.program, binding) === "same") return sameAt(node);
  if (binding.kind === "declared") return declaredValue(context, binding, node);
  if (binding.kind === "package")
    throw outside(node, `code from ${binding.specifier} is not read; write it out here`);
  throw outside(
    node,
    `${node.getText()} may change; declare it as a const, or a function that is never assigned to`,
  );
}
