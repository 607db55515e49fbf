// What the translation of one law collects, and the place in the code that is being read.
import type * as Ts from "typescript";
import { and, FALSE, not, or, type Term } from "../smt/terms.ts";
import { bindingOf } from "../source/declaration.ts";
import type { Binding, Module } from "../source/modules.ts";
import type { Program } from "../source/program.ts";
import { ts, unwrapped } from "../source/ts.ts";
import type { Value } from "./values.ts";

/** A way in which JavaScript could do something that the formula does not say. A proof rules each out. */
export interface Hazard {
  when: Term;
  node: Ts.Node;
  what: string;
}

/** A `let`. */
export interface Variable {
  /** The call of the function that declares it. */
  call: symbol;
  serial: number;
}

export class Translation {
  readonly program: Program;
  /** The most items that an input's lists have, or null for any number. */
  readonly listBound: number | null;
  readonly constants = new Map<Ts.Node, Value | null>();
  /** The functions being read, to refuse recursion. */
  readonly calling: Ts.Node[] = [];
  hazards: Hazard[] = [];
  #variables = 0;
  #firstReadable = 0;

  constructor(program: Program, listBound: number | null) {
    this.program = program;
    this.listBound = listBound;
  }

  newVariable(call: symbol): Variable {
    return { call, serial: this.#variables++ };
  }

  /** For code that is read again later, by when a `let` from outside it may have another value. */
  withoutOuterVariables(translate: () => unknown): void {
    const before = this.#firstReadable;
    this.#firstReadable = this.#variables;
    try {
      translate();
    } finally {
      this.#firstReadable = before;
    }
  }

  isReadable({ serial }: Variable): boolean {
    return serial >= this.#firstReadable;
  }

  /** The result of `translate`, with the hazards that it alone has. */
  withHazards<Result>(translate: () => Result): { result: Result; hazards: Hazard[] } {
    const outer = this.hazards;
    this.hazards = [];
    try {
      return { result: translate(), hazards: this.hazards };
    } finally {
      this.hazards = outer;
    }
  }
}

export function anyHazard(hazards: readonly Hazard[]): Term {
  return or(...hazards.map(({ when }) => when));
}

export interface LocalScope {
  /** Null for a name whose declaration has not been reached. */
  names: Map<string, { value: Value; variable: Variable | null } | null>;
  outer: LocalScope | null;
}

export interface EvalContext {
  translation: Translation;
  module: Module;
  scope: LocalScope | null;
  /** The condition under which this code runs. */
  path: Term;
  /** Passed in, because expressions, calls and statements all contain each other. */
  evaluator(context: EvalContext, node: Ts.Expression): Value;
}

export function under(context: EvalContext, condition: Term): EvalContext {
  return { ...context, path: and(context.path, condition) };
}

/** Records that `what` happens at `node` unless `safe`. */
export function hazardUnless(context: EvalContext, safe: Term, node: Ts.Node, what: string): void {
  const when = and(context.path, not(safe));
  if (when !== FALSE) context.translation.hazards.push({ when, node, what });
}

export function scopeDeclaring(context: EvalContext, name: string): LocalScope | null {
  let { scope } = context;
  while (scope !== null && !scope.names.has(name)) scope = scope.outer;
  return scope;
}

function rootOf(expression: Ts.Expression): Ts.Expression {
  const node = unwrapped(expression);
  return ts.isPropertyAccessExpression(node) ? rootOf(node.expression) : node;
}

/** What a name or a namespace's member means at the top of the module, unless a local hides it. */
export function topBindingOf(context: EvalContext, node: Ts.Expression): Binding | undefined {
  const root = rootOf(node);
  return ts.isIdentifier(root) && scopeDeclaring(context, root.text) === null
    ? bindingOf(context.module, node)
    : undefined;
}

/** Such as "Math.min", if the expression is a global or a member of one. */
export function globalNameOf(context: EvalContext, expression: Ts.Expression): string | null {
  const node = unwrapped(expression);
  if (ts.isPropertyAccessExpression(node)) {
    const owner = globalNameOf(context, node.expression);
    return owner && `${owner}.${node.name.text}`;
  }
  const isGlobal =
    ts.isIdentifier(node) && scopeDeclaring(context, node.text) === null && !context.module.lookUp(node.text);
  return isGlobal ? node.text : null;
}

export function evaluate(context: EvalContext, node: Ts.Expression): Value {
  return context.evaluator(context, node);
}

/** The value of code that runs only if `condition`. */
export function evaluateIf(context: EvalContext, condition: Term, node: Ts.Expression): Value {
  return condition === FALSE ? [] : evaluate(under(context, condition), node);
}
