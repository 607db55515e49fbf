// The atomic matches: questions about one call. The engine answers them, and the rules see only the answers.

/**
 * One program that a command starts, as the `test` of `command` sees it. A member throws where the engine cannot tell,
 * and the match then cannot tell either.
 */
export interface Program {
  /** Without its folder. */
  readonly name: string;
  /** Every argument that is neither an option nor an option's value, subcommands included. */
  readonly operands: readonly string[];
  /** One of `operands`. It does not throw for the sake of a later one. */
  operand(index: number): string | undefined;
  /** The real path for an argument: relative inside the session's directory, which is ".", and absolute outside it. */
  resolve(path: string): string;
  /** The real path of the session's directory. */
  readonly sessionDirectory: string;
  /** Whether it has one of these options, in any spelling. "--" counts if an operand follows it. */
  has(...options: string[]): boolean;
  /** The values given to these options. */
  values(...options: string[]): string[];
  /** What the command itself sets this environment variable to. */
  variable(name: string): string | undefined;
  /** Whether a path exists, seen from the program's directory. */
  exists(path: string): boolean;
  /** The hosts that the arguments of a network program name, in lower case. */
  readonly hosts: readonly string[];
  /** For `git push`: the remote branches that it would change, or "*" for all of them. */
  readonly pushedBranches: readonly string[];
  /** For `git push`: whether each commit that it pushes holds exactly the files in the session's directory. */
  readonly pushesWorkingFiles: boolean;
}

// biome-ignore lint/suspicious/noExplicitAny: a tool's arguments have whatever type the user's test expects
export type ToolTest = (input: Record<string, any>) => boolean;
export type ProgramTest = (program: Program) => boolean;

export type AtomData =
  /** Each pattern is a list of words. It holds if any of them does. */
  | { type: "command"; patterns: string[][] }
  | { type: "tool"; name: string }
  /** A glob that starts with "!" takes paths out again. */
  | { type: "reads" | "writes"; globs: string[] };

export interface Atom {
  kind: "lawful.match";
  op: "atom";
  /** As it is written, such as `command("git push")`. */
  label: string;
  /** What is asked. Two atoms with equal data and no `test` are the same question. */
  data: AtomData;
  test?: (input: never) => unknown;
}

type OneOrMore = string | readonly string[];

function listOf(match: string, given: OneOrMore, example: string): string[] {
  const list: readonly unknown[] = Array.isArray(given) ? given : [given];
  const texts = list.filter((item) => typeof item === "string").filter((text) => text.trim() !== "");
  if (texts.length === list.length && texts.length > 0) return texts;
  throw new TypeError(`${match}() needs a text that is not empty, as in ${match}("${example}")`);
}

function atomOf(given: OneOrMore, data: AtomData, test?: (input: never) => unknown): Atom {
  if (test !== undefined && typeof test !== "function")
    throw new TypeError(`the second argument of ${data.type}() must be a function`);
  const label = `${data.type}(${JSON.stringify(given)}${test ? `, ${test.name || "…"}` : ""})`;
  return { kind: "lawful.match", op: "atom", label, data, ...(test && { test }) };
}

const QUOTED = /'([^']*)'|"([^"]*)"/g;

function wordsOf(pattern: string): string[] {
  if (/[|&;<>()$`\\'"\n]|^\s*(\w+=|-)/.test(pattern.trim().replace(QUOTED, "_")))
    throw new TypeError(
      `command(${JSON.stringify(pattern)}) must be one program and its arguments, with no shell syntax or variables. ` +
        "Quote a word to take it literally, and give several commands as a list.",
    );
  const words = pattern.match(/(?:'[^']*'|"[^"]*"|\S)+/g) ?? [];
  return words.map((word) => word.replace(QUOTED, "$1$2"));
}

/** The call runs that program, its first operands are those words, and those options are anywhere. */
export function command(pattern: OneOrMore, test?: ProgramTest): Atom {
  const patterns = listOf("command", pattern, "git push").map(wordsOf);
  return atomOf(pattern, { type: "command", patterns }, test);
}

/** It is that tool, which is SERVER/TOOL behind `dyn`. The name may end in `*`. */
export function tool(name: string, test?: ToolTest): Atom {
  if (typeof name !== "string" || !/^(\*|[^\s*]+\*?)$/.test(name))
    throw new TypeError('tool() needs the name of one tool, which may end in *, as in tool("github/*")');
  return atomOf(name, { type: "tool", name }, test);
}

function pathAtom(type: "reads" | "writes", given: OneOrMore, more: unknown[]): Atom {
  if (more.length > 0)
    throw new TypeError(`${type}() takes one argument; give a list, as in ${type}(["a/**", "b/**"])`);
  const globs = listOf(type, given, "test/**");
  if (globs.every((glob) => glob.startsWith("!")))
    throw new TypeError(
      `${type}() needs a glob that does not start with "!", as in ${type}(["**", "!src/**"])`,
    );
  return atomOf(given, { type, globs });
}

/** The call reads such a path. Globs are relative to the session's directory, unless they start with / or ~/. */
export function reads(glob: OneOrMore, ...more: never[]): Atom {
  return pathAtom("reads", glob, more);
}

/** The call writes such a path. */
export function writes(glob: OneOrMore, ...more: never[]): Atom {
  return pathAtom("writes", glob, more);
}

/** The programs that these matches name, apart from a name with `*` in it. */
export function programsNamed(atoms: readonly Atom[]): string[] {
  const patterns = atoms.flatMap(({ data }) => (data.type === "command" ? data.patterns : []));
  const names = patterns.map(([program = ""]) => program.slice(program.lastIndexOf("/") + 1));
  return [...new Set(names.filter((name) => !name.includes("*")))].sort();
}

function patternImplies(narrow: string[], wide: string[]): boolean {
  return wide.every((word, index) => narrow[index] === word);
}

function globImplies(narrow: string, wide: string): boolean {
  return (
    narrow === wide ||
    (wide.endsWith("/**") && narrow.startsWith(wide.slice(0, -2)) && !narrow.includes(".."))
  );
}

/** True only if every call that matches `narrow` matches `wide`. False where that is not plain to see. */
export function implies(narrow: Atom, wide: Atom): boolean {
  const [one, other] = [narrow.data, wide.data];
  if (wide.test !== undefined && wide.test !== narrow.test) return false;
  if (other.type === "tool") {
    const name = one.type === "tool" ? one.name : one.type === "command" ? "bash" : "*";
    return other.name.endsWith("*") ? name.startsWith(other.name.slice(0, -1)) : name === other.name;
  }
  if (other.type === "command")
    return (
      one.type === "command" &&
      one.patterns.every((pattern) => other.patterns.some((wider) => patternImplies(pattern, wider)))
    );
  if (one.type !== other.type) return false;
  const isException = (glob: string): boolean => glob.startsWith("!");
  return (
    other.globs.filter(isException).every((glob) => one.globs.includes(glob)) &&
    one.globs.every((glob) => isException(glob) || other.globs.some((wider) => globImplies(glob, wider)))
  );
}
