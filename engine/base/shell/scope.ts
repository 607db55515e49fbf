// What is known of a shell at one point in a script: its variables, its directory and its input.
import path from "node:path";
import { ANY, DIGITS, isUnknown, MANY } from "./placeholders.ts";

const MAX_DIRECTORIES = 8;
const MAX_VALUE_LENGTH = 1_000_000;

export interface Scope {
  /** Each is a list, as an array is. One that is absent is unknown. "@" holds the positional parameters. */
  variables: Map<string, readonly string[]>;
  /** The variables that the script itself gives to programs. */
  exported: Set<string>;
  /** Every directory that it may be in. */
  directories: readonly string[];
  /** Where it still is if the latest `cd` has failed. */
  directoriesIfFailed: readonly string[];
  input: string;
}

export function copyOf(scope: Scope): Scope {
  return { ...scope, variables: new Map(scope.variables), exported: new Set(scope.exported) };
}

export function distinctDirectories(directories: readonly string[]): string[] {
  const distinct = [...new Set(directories)];
  return distinct.length > MAX_DIRECTORIES || distinct.some(isUnknown) ? [ANY] : distinct;
}

export function directoriesAfter(directories: readonly string[], target: string): string[] {
  if (isUnknown(target)) return [ANY];
  const isKnown = (from: string): boolean => path.isAbsolute(target) || !isUnknown(from);
  return distinctDirectories(directories.map((from) => (isKnown(from) ? path.resolve(from, target) : ANY)));
}

/** From here on, the script runs whether or not the latest `cd` has succeeded. */
export function allowFailure(scope: Scope): void {
  if (scope.directoriesIfFailed.length === 0) return;
  scope.directories = distinctDirectories([...scope.directories, ...scope.directoriesIfFailed]);
  scope.directoriesIfFailed = [];
}

export function setVariable(scope: Scope, name: string, values: readonly string[]): void {
  const length = values.reduce((sum, value) => sum + value.length + 1, 0);
  scope.variables.set(name, length > MAX_VALUE_LENGTH ? [MANY] : values);
}

const NUMBER = new RegExp(`^[\\d${DIGITS}]+$`);

/** Keeps in `scope` only what also holds in `other`, where two paths meet. True if it has lost anything. */
export function merge(scope: Scope, other: Scope): boolean {
  const count = scope.directories.length;
  const wasKnown = scope.directories[0] !== ANY;
  scope.directories = distinctDirectories([...scope.directories, ...other.directories]);
  scope.directoriesIfFailed = [...new Set([...scope.directoriesIfFailed, ...other.directoriesIfFailed])];
  let hasChanged = wasKnown && (scope.directories.length !== count || scope.directories[0] === ANY);
  for (const [name, values] of scope.variables) {
    const others = other.variables.get(name);
    if (values === others) continue;
    const [mine, theirs] = [values.join("\0"), others?.join("\0")];
    if (mine === theirs) continue;
    const isNumber = NUMBER.test(mine) && NUMBER.test(theirs ?? "");
    hasChanged ||= !isNumber || mine !== DIGITS;
    if (isNumber) scope.variables.set(name, [DIGITS]);
    else scope.variables.delete(name);
  }
  for (const name of scope.exported) if (!other.exported.has(name)) scope.variables.delete(name);
  for (const name of other.exported) {
    if (!scope.exported.has(name)) scope.variables.delete(name);
    scope.exported.add(name);
  }
  return hasChanged;
}
