// A policy as its author writes it: plain data, apart from the functions of `tool(name, test)` and `remember`.
import type { Atom } from "./atoms.ts";
import type { Json } from "./facts.ts";

/** A call as a user's function sees it. `tool` is SERVER/TOOL behind `dyn`, and `arguments` are that tool's. */
export interface SeenCall {
  tool: string;
  arguments: Record<string, unknown>;
  /** The resolved paths that it reads and writes, relative to the session's directory if they are inside it. */
  reads: string[];
  writes: string[];
}

export type Match = Atom | { kind: "lawful.match"; op: "any" | "all" | "not"; of: Match[] };

/** A call that a remembered condition watches. `is` says which of its matches hold. */
export interface WatchedCall<Name extends string = string, Value = Json> {
  id: string;
  is: Record<Name, boolean>;
  value: Value;
}

export type WatchedEvent<Name extends string = string, Value = Json> =
  | ({ type: "started" } & WatchedCall<Name, Value>)
  | ({ type: "ended"; success: boolean } & WatchedCall<Name, Value>)
  /** `by` is the call that changed files, or null if that is not known. */
  | { type: "changed"; by: string | null };

/** The general form of a condition. Its functions must be pure. */
export interface Remembered<Memory = Json, Name extends string = string, Value = Json> {
  /** When it holds, in plain words. */
  says: string;
  /** `step` sees the calls that match at least one of these. */
  watches: Record<Name, Match>;
  /** What it needs to know of a call, such as an amount or a path. Null if left out. */
  value?(call: SeenCall): Value;
  /** The values that `lawful laws` tries. */
  values?: Value[];
  start: Memory;
  step(memory: Memory, event: WatchedEvent<Name, Value>): Memory;
  /** Asked about a call before it starts. */
  holds(memory: Memory, call: WatchedCall<Name, Value>): boolean;
}

export type Condition = { kind: "lawful.condition" } & (
  | { op: "happened" | "passed"; match: Match }
  | { op: "atLeast"; count: number; match: Match }
  | ({ op: "remember" } & Remembered)
  | { op: "any" | "all" | "not"; of: Condition[] }
);

/** A string is a command. */
export type Example = string | { tool: string; arguments?: Record<string, unknown> };

export interface Policy {
  kind: "lawful.policy";
  says: string;
  effect: "deny" | "ask";
  match: Match;
  when?: Condition;
  unless?: Condition;
  examples?: { matches?: Example[]; spares?: Example[] };
}

export interface NamedPolicy {
  name: string;
  policy: Policy;
}

/** Policies by their names, or a list of them. Whatever else a module exports beside them is passed over. */
export type PolicyObjects = Readonly<Record<string, unknown>> | readonly Policy[];
