// Statements. Every branch is read in turn, and an assignment takes effect under the condition of its branch.
import type * as Ts from "typescript";
import { and, atMost, below, FALSE, not, or, type Term, TRUE, ZERO } from "../smt/terms.ts";
import { isConst } from "../source/modules.ts";
import { outside } from "../source/outside.ts";
import { ts, unwrapped } from "../source/ts.ts";
import { bind, type Scoped, withNames } from "./bindings.ts";
import { type EvalContext, evaluate, hazardUnless, scopeDeclaring, under } from "./context.ts";
import { bounded, fixedList, indexesOf, indexWhere, isBounded } from "./lists.ts";
import { incremented } from "./numbers.ts";
import { expectList, strictlyEqual } from "./operations.ts";
import { applyBinary } from "./operators.ts";
import { type AssignmentNode, assignedBy, COMPOUND_ASSIGNMENTS, containsAssignment } from "./syntax.ts";
import { choose, isTruthy, type List, listValue, scalar, UNDEFINED, type Value } from "./values.ts";

interface InFunction extends EvalContext {
  /** Identifies this call of the function. */
  call: symbol;
  /** The condition under which this code runs, once the function is called. `path` has the caller's too. */
  reached: Term;
}

/** The conditions under which statements end early, which exclude each other, and what they return. */
interface Completion {
  returned: Term;
  broke: Term;
  continued: Term;
  value: Value;
}

const NORMAL: Completion = { returned: FALSE, broke: FALSE, continued: FALSE, value: [] };

function endsEarly({ returned, broke, continued }: Completion): Term {
  return or(returned, broke, continued);
}

function onlyIf(condition: Term, { returned, broke, continued, value }: Completion): Completion {
  return {
    returned: and(condition, returned),
    broke: and(condition, broke),
    continued: and(condition, continued),
    value,
  };
}

/** `second` counts only where `first` did not end early. */
function inSequence(first: Completion, second: Completion): Completion {
  const later = onlyIf(not(endsEarly(first)), second);
  return {
    returned: or(first.returned, and(not(or(first.broke, first.continued)), second.returned)),
    broke: or(first.broke, later.broke),
    continued: or(first.continued, later.continued),
    value: choose(first.returned, first.value, second.value),
  };
}

function branch<Outer extends InFunction>(context: Outer, condition: Term): Outer {
  return { ...context, path: and(context.path, condition), reached: and(context.reached, condition) };
}

function declaredIn(statements: readonly Ts.Statement[]): Ts.BindingName[] {
  return statements
    .filter(ts.isVariableStatement)
    .flatMap((each) => each.declarationList.declarations.map(({ name }) => name));
}

function declare(context: InFunction & Scoped, { name, parent }: Ts.VariableDeclaration, value: Value): void {
  const isLet = !isConst(parent as Ts.VariableDeclarationList);
  bind(context, name, value, isLet ? context.translation.newVariable(context.call) : null);
}

function assignedValue(context: EvalContext, node: AssignmentNode): Value {
  if (!ts.isBinaryExpression(node)) return incremented(context, node);
  const operator = COMPOUND_ASSIGNMENTS.get(node.operatorToken.kind);
  return operator === undefined ? evaluate(context, node.right) : applyBinary(context, operator, node);
}

function assign(context: InFunction, node: AssignmentNode): void {
  const name = assignedBy(node);
  const local = scopeDeclaring(context, name)?.names.get(name);
  // A callback may be read once for all the items of a list, so it must change nothing outside itself.
  if (local?.variable?.call !== context.call)
    throw outside(node, `${name} is not a let of this function; assign only to those, and loop with for…of`);
  local.value = choose(context.reached, assignedValue(context, node), local.value);
}

function runIf(context: InFunction, condition: Term, statements: readonly Ts.Statement[]): Completion {
  return condition === FALSE ? NORMAL : onlyIf(condition, runBlock(branch(context, condition), statements));
}

function runSwitch(
  outer: InFunction,
  { expression, caseBlock: { clauses } }: Ts.SwitchStatement,
): Completion {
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

  let completion = NORMAL;
  let fallsThrough = FALSE;
  for (const [index, clause] of clauses.entries()) {
    const entered = or(fallsThrough, hits[index] ?? not(matched));
    const inner = runBlock(branch(context, entered), clause.statements);
    completion = inSequence(completion, onlyIf(entered, inner));
    fallsThrough = and(entered, not(endsEarly(inner)));
  }
  return { ...completion, broke: FALSE };
}

/** What a loop goes over: a list, or a list's `entries()`. */
function iterated(context: EvalContext, expression: Ts.Expression): List {
  const node = unwrapped(expression);
  const callee = ts.isCallExpression(node) && node.arguments.length === 0 ? node.expression : node;
  if (callee === node || !ts.isPropertyAccessExpression(callee) || callee.name.text !== "entries")
    return expectList(context, evaluate(context, node), node);
  const items = expectList(context, evaluate(context, callee.expression), node);
  return { ...items, at: (index) => listValue(fixedList([scalar("number", index), items.at(index)])) };
}

function runLoop(outer: InFunction, { initializer, expression, statement }: Ts.ForOfStatement): Completion {
  const [declaration] = ts.isVariableDeclarationList(initializer) ? initializer.declarations : [];
  if (declaration === undefined)
    throw outside(initializer, "this loop declares no item; write for (const x of xs)");
  const items = iterated(withNames(outer, [declaration.name]), expression);
  const runBody = (context: InFunction, index: Term): Completion => {
    const inner = withNames(context, [declaration.name]);
    declare(inner, declaration, items.at(index));
    return { ...runBlock(inner, [statement]), continued: FALSE };
  };

  // A loop that assigns nothing only looks for the first item at which it ends, in a list of any length.
  if (!isBounded(items) && !containsAssignment(statement)) {
    const last = indexWhere("first", items, (index, inList) =>
      endsEarly(runBody(branch(outer, inList), index)),
    );
    // The hazards are recorded already.
    const completion = runBody({ ...outer, ...under(outer, FALSE) }, last);
    return { ...onlyIf(atMost(ZERO, last), completion), broke: FALSE };
  }

  let completion = NORMAL;
  for (const index of indexesOf(bounded(items))) {
    const inList = below(index, items.length);
    const body = runBody(branch(outer, and(inList, not(endsEarly(completion)))), index);
    completion = inSequence(completion, onlyIf(inList, body));
  }
  return { ...completion, broke: FALSE };
}

function runStatement(context: InFunction & Scoped, node: Ts.Statement): Completion {
  if (ts.isReturnStatement(node))
    return {
      ...NORMAL,
      returned: TRUE,
      value: node.expression ? evaluate(context, node.expression) : UNDEFINED,
    };
  if (ts.isBreakStatement(node)) return { ...NORMAL, broke: TRUE };
  if (ts.isContinueStatement(node)) return { ...NORMAL, continued: TRUE };
  if (ts.isBlock(node)) return runBlock(context, node.statements);
  if (ts.isSwitchStatement(node)) return runSwitch(context, node);
  if (ts.isForOfStatement(node)) return runLoop(context, node);
  if (ts.isThrowStatement(node)) {
    hazardUnless(context, FALSE, node, "this may throw");
    return { ...NORMAL, returned: TRUE };
  }
  if (ts.isIfStatement(node)) {
    const condition = isTruthy(evaluate(context, node.expression));
    const then = runIf(context, condition, [node.thenStatement]);
    return inSequence(then, runIf(context, not(condition), node.elseStatement ? [node.elseStatement] : []));
  }
  // checkSyntax has refused any other expression.
  if (ts.isExpressionStatement(node)) assign(context, node.expression as AssignmentNode);
  for (const declaration of ts.isVariableStatement(node) ? node.declarationList.declarations : [])
    declare(
      context,
      declaration,
      declaration.initializer ? evaluate(context, declaration.initializer) : UNDEFINED,
    );
  return NORMAL;
}

function runBlock(outer: InFunction, statements: readonly Ts.Statement[]): Completion {
  const context = withNames(outer, declaredIn(statements));
  let completion = NORMAL;
  for (const statement of statements) {
    if (endsEarly(completion) === TRUE) break;
    completion = inSequence(completion, runStatement(branch(context, not(endsEarly(completion))), statement));
  }
  return completion;
}

/** What a function with this body returns. */
export function runFunctionBody(context: EvalContext, body: Ts.Block): Value {
  const { returned, value } = runBlock({ ...context, call: Symbol("call"), reached: TRUE }, body.statements);
  return choose(returned, value, UNDEFINED);
}
