// How a policy is written. A user's file may run without a type checker, so each function checks what it is given.
import type { Condition, Example, Match, Policy, Remembered } from "../model/policies/definition.ts";
import type { Json } from "../model/policies/facts.ts";
import { MAX_MEMORY_LENGTH } from "../model/policies/remembered.ts";

const A_MATCH = 'a match, such as command("git push")';
const A_CONDITION = 'a condition, such as happened(command("git push"))';

/** A call of which nothing can be told is tried in every combination of its watches. */
const MAX_WATCHES = 8;

function sortOf(value: unknown): "match" | "condition" | undefined {
  const { kind } = Object(value) as { kind?: unknown };
  return (["match", "condition"] as const).find((sort) => kind === `lawful.${sort}`);
}

function shown(value: unknown): string {
  if (typeof value === "string") return `the text ${JSON.stringify(value)}`;
  if (typeof value === "function") return "a function that was not called";
  if (Array.isArray(value)) return "a list; combine several with anyOf(...) or allOf(...)";
  if (sortOf(value) !== undefined) return `a ${sortOf(value)}`;
  return typeof value === "object" && value !== null ? "an object" : String(value);
}

function expectSort(where: string, value: unknown, sort: "match" | "condition"): void {
  if (sortOf(value) !== sort)
    throw new Error(`${where} takes ${sort === "match" ? A_MATCH : A_CONDITION}, and got ${shown(value)}`);
}

function expectFields(where: string, parts: object, known: readonly string[]): void {
  const stray = Object.keys(parts).find((key) => !known.includes(key));
  if (stray !== undefined) throw new Error(`${where} has no field "${stray}"; it takes ${known.join(", ")}`);
}

function combine(name: string, op: "any" | "all" | "not", of: unknown[]): object {
  const sort = sortOf(of[0]);
  if (sort === undefined) throw new Error(`${name} takes matches or conditions, and got ${shown(of[0])}`);
  for (const part of of) expectSort(`${name}, since its first part is one,`, part, sort);
  return Object.freeze({ kind: `lawful.${sort}`, op, of });
}

/** Holds when at least one of them does. */
export function anyOf(...matches: Match[]): Match;
export function anyOf(...conditions: Condition[]): Condition;
export function anyOf(...parts: unknown[]): unknown {
  return combine("anyOf", "any", parts);
}

/** Holds when all of them do. */
export function allOf(...matches: Match[]): Match;
export function allOf(...conditions: Condition[]): Condition;
export function allOf(...parts: unknown[]): unknown {
  return combine("allOf", "all", parts);
}

export function not(match: Match): Match;
export function not(condition: Condition): Condition;
export function not(...parts: unknown[]): unknown {
  if (parts.length > 1) throw new Error("not takes one part; combine several with anyOf(...) or allOf(...)");
  return combine("not", "not", parts);
}

/** Such a call has started, in any session of the tree. */
export function happened(match: Match): Condition {
  expectSort("happened", match, "match");
  return Object.freeze({ kind: "lawful.condition", op: "happened", match });
}

/** At least `count` such calls have started, counting those in flight. */
export function atLeast(count: number, match: Match): Condition {
  if (!Number.isSafeInteger(count) || count < 1)
    throw new Error(`atLeast takes a whole number above 0 first, and got ${shown(count)}`);
  expectSort("atLeast", match, "match");
  return Object.freeze({ kind: "lawful.condition", op: "atLeast", count, match });
}

/** The latest such call has ended in success, and nothing else has changed a file since it started. */
export function passed(match: Match): Condition {
  expectSort("passed", match, "match");
  return Object.freeze({ kind: "lawful.condition", op: "passed", match });
}

/** A condition with a memory of your own: a small JSON value, stepped as calls start and end and as files change. */
export function remember<Memory, Name extends string, Value = null>(
  parts: Remembered<Memory, Name, Value>,
): Condition {
  const functions = [parts?.step, parts?.holds, parts?.value ?? String];
  if (typeof parts?.says !== "string" || functions.some((part) => typeof part !== "function"))
    throw new Error(
      'remember takes {says: "when it holds", watches: {name: match}, value(call), start, step(memory, event), holds(memory, call)}',
    );
  const where = `the condition "${parts.says}"`;
  expectFields(where, parts, ["says", "watches", "value", "values", "start", "step", "holds"]);
  const watches = sortOf(parts.watches) === undefined ? Object.entries(parts.watches ?? {}) : [];
  if (watches.length === 0 || watches.length > MAX_WATCHES)
    throw new Error(
      `${where} must watch 1 to ${MAX_WATCHES} matches, each under a name: watches: {push: command("git push")}`,
    );
  for (const [name, match] of watches) expectSort(`watches.${name} of ${where}`, match, "match");
  if (!isJson(parts.start) || JSON.stringify(parts.start).length > MAX_MEMORY_LENGTH)
    throw new Error(`${where} needs a start that is plain JSON, of at most ${MAX_MEMORY_LENGTH} characters`);
  if (parts.values !== undefined && !(Array.isArray(parts.values) && isJson(parts.values)))
    throw new Error(`values of ${where} must be a list of plain JSON values`);
  return Object.freeze({ ...(parts as unknown as Remembered), kind: "lawful.condition", op: "remember" });
}

function isJson(value: unknown): value is Json {
  if (typeof value === "number") return Number.isFinite(value);
  if (typeof value !== "object") return typeof value === "string" || typeof value === "boolean";
  if (value === null) return true;
  const isPlain = Array.isArray(value) || [Object.prototype, null].includes(Object.getPrototypeOf(value));
  return isPlain && Object.values(value).every(isJson);
}

export type PolicyParts = {
  /** The rule in plain words. The model is told it. */
  says: string;
  /** The policy applies only while this holds. */
  when?: Condition;
  /** The policy does not apply while this holds. */
  unless?: Condition;
  /** Calls that its match must and must not hold of. They are tried when it is loaded. */
  examples?: Policy["examples"];
} & ({ deny: Match; ask?: never } | { ask: Match; deny?: never });

function isExample(example: unknown): example is Example {
  return typeof example === "string" || typeof (example as { tool?: unknown } | null)?.tool === "string";
}

/** A law about what the agent may do. */
export function policy(parts: PolicyParts): Policy {
  if (typeof parts?.says !== "string" || parts.says.trim() === "")
    throw new Error('policy takes {says: "the rule in words", deny: match}, or ask in place of deny');
  const where = `the policy "${parts.says}"`;
  expectFields(where, parts, ["says", "deny", "ask", "when", "unless", "examples"]);
  const { says, deny, ask, ...rest } = parts;
  if ((deny === undefined) === (ask === undefined))
    throw new Error(`${where} needs exactly one of deny and ask`);
  const [effect, match] = deny === undefined ? (["ask", ask] as const) : (["deny", deny] as const);
  expectSort(`${effect} of ${where}`, match, "match");
  // A condition that is undefined by mistake must not be taken for none.
  for (const field of ["when", "unless"] as const)
    if (field in parts) expectSort(`${field} of ${where}`, parts[field], "condition");
  expectFields(`examples of ${where}`, parts.examples ?? {}, ["matches", "spares"]);
  for (const [name, list] of Object.entries(parts.examples ?? {})) {
    if (!Array.isArray(list) || !list.every(isExample))
      throw new Error(`examples.${name} of ${where} must be a list of commands and of {tool, arguments}`);
  }
  return Object.freeze({ kind: "lawful.policy", says, effect, match, ...rest });
}
