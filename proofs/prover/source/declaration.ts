// Finds the functions of a law in its source. The law must be written out in place, or what is read here
// might not be what runs.
import path from "node:path";
import type * as Ts from "typescript";
import type { Binding, Module } from "./modules.ts";
import { OutsideSubset, outside, shownPath } from "./outside.ts";
import type { Program } from "./program.ts";
import { ts, unwrapped } from "./ts.ts";

/** The properties of an object literal, and the module that they are written in. */
export interface LawSource {
  module: Module;
  parts: Map<string, Ts.Expression | Ts.MethodDeclaration>;
}

export interface Declaration extends LawSource {
  machine: LawSource | null;
}

/** What `name` or `namespace.name` means at the top of a module. */
export function bindingOf(module: Module, expression: Ts.Expression): Binding | undefined {
  const node = unwrapped(expression);
  if (ts.isIdentifier(node)) return module.lookUp(node.text);
  if (!ts.isPropertyAccessExpression(node)) return undefined;
  const owner = bindingOf(module, node.expression);
  if (owner?.kind === "package" && owner.name === "*") return { ...owner, name: node.name.text };
  return owner?.kind === "namespace" ? owner.module.exported(node.name.text) : undefined;
}

/** The name in laws/law.ts that a binding refers to, if it does. */
export function lawApiNameOf(program: Program, binding: Binding | undefined): string | null {
  const isOurs =
    binding?.kind === "declared" && binding.module.source.fileName === path.join(program.root, "laws/law.ts");
  return isOurs ? binding.name : null;
}

export function plainKeyOf(property: Ts.Node, name: Ts.Node | undefined): string {
  const isPlain = name !== undefined && (ts.isIdentifier(name) || ts.isStringLiteral(name));
  if (!isPlain) throw outside(property, "this key is not a plain name; write the name itself");
  if (name.text in Object.prototype)
    throw outside(property, `every object inherits "${name.text}"; use another name`);
  return name.text;
}

function writtenOut(module: Module, expression: Ts.Expression | undefined, call: Ts.Node): LawSource {
  const node = expression && unwrapped(expression);
  if (node === undefined || !ts.isObjectLiteralExpression(node)) {
    throw outside(call, "these parts are not written out in place; pass an object literal");
  }
  const parts: LawSource["parts"] = new Map();
  for (const property of node.properties) {
    if (ts.isPropertyAssignment(property))
      parts.set(plainKeyOf(property, property.name), property.initializer);
    else if (ts.isShorthandPropertyAssignment(property))
      parts.set(plainKeyOf(property, property.name), property.name);
    else if (ts.isMethodDeclaration(property)) parts.set(plainKeyOf(property, property.name), property);
    else throw outside(property, "a spread or a getter could replace any part; write each part out");
  }
  return { module, parts };
}

function machineOf(program: Program, module: Module, expression: Ts.Expression): LawSource {
  const node = unwrapped(expression);
  if (ts.isCallExpression(node) && lawApiNameOf(program, bindingOf(module, node.expression)) === "machine") {
    return writtenOut(module, node.arguments[0], node);
  }
  const binding = bindingOf(module, node);
  if (binding?.kind !== "declared" || ts.isFunctionDeclaration(binding.node))
    return writtenOut(module, node, node);
  if (ts.isObjectLiteralExpression(unwrapped(binding.node))) {
    throw outside(binding.node, "this object could be changed before it is used; wrap it in machine(...)");
  }
  return machineOf(program, binding.module, binding.node);
}

/** The law, invariant or proof that `module` exports under `name`. */
export function declarationOf(program: Program, module: Module, name: string): Declaration {
  const binding = module.exported(name);
  const advice = "is not declared in place; write export const NAME = law({...})";
  if (binding?.kind !== "declared" || ts.isFunctionDeclaration(binding.node)) {
    throw new OutsideSubset(`${shownPath(module.source.fileName)}:1: ${name} ${advice}`);
  }
  const call = unwrapped(binding.node);
  const maker =
    ts.isCallExpression(call) && lawApiNameOf(program, bindingOf(binding.module, call.expression));
  if (!ts.isCallExpression(call) || !maker) throw outside(call, `${name} ${advice}`);
  if (call.arguments.some(ts.isSpreadElement))
    throw outside(call, "a spread hides the arguments; write them out");

  const [first, second] = call.arguments;
  const machine = maker === "invariant" && first ? machineOf(program, binding.module, first) : null;
  return { ...writtenOut(binding.module, maker === "law" ? first : second, call), machine };
}
