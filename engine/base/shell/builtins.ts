// What the shell's own commands do to its variables and its directory.
import { type Arguments, hasOption, readArguments, valuesOf } from "./arguments.ts";
import { ANY, DIGITS, isLiteral, isUnknown, linesOf, MANY } from "./placeholders.ts";
import { directoriesAfter, type Scope } from "./scope.ts";

export interface Shell {
  readonly scope: Scope;
  assign(name: string, values: readonly string[]): void;
  /** From now on, what is assigned to this variable is unknown. Without a name, that goes for all. */
  distrust(name?: string): void;
  isFolder(path: string): boolean;
}

export const DECLARES = /^(export|local|declare|typeset|readonly)$/;

function changeDirectory(shell: Shell, { name, operands }: Arguments): void {
  const { scope } = shell;
  const before = scope.directories;
  const stack = scope.variables.get("DIRSTACK");
  const known = (variable: string): string => scope.variables.get(variable)?.[0] ?? ANY;
  const [operand] = operands;
  let target = operand ?? (name === "cd" ? known("HOME") : name === "popd" ? known("DIRSTACK") : ANY);
  if (operand === "-") target = known("OLDPWD");
  else if (/^\+\d/.test(target) || (scope.variables.has("CDPATH") && !/^[./]/.test(target))) target = ANY;
  scope.directories = directoriesAfter(before, target);
  if (!scope.directories.every((folder) => !isLiteral(folder) || shell.isFolder(folder)))
    scope.directoriesIfFailed = [...scope.directoriesIfFailed, ...before];
  const previous = before.length === 1 ? (before[0] ?? ANY) : ANY;
  scope.variables.delete("PWD");
  scope.variables.set("OLDPWD", [previous]);
  if (name !== "cd")
    scope.variables.set("DIRSTACK", name === "pushd" ? [previous, ...(stack ?? [])] : (stack ?? []).slice(1));
}

function read(shell: Shell, words: readonly string[]): void {
  const given = readArguments(words, { table: "a: d: i: n: N: p: t: u: r s e" });
  const [line, ...others] = linesOf(shell.scope.input);
  const isWhole = given.operands.length === 1 && others.length === 0 && !hasOption(given, "-n", "-N", "-u");
  const isPlain = line !== undefined && !/[\s\\]/.test(line) && valuesOf(given, "-d").join("") === "";
  for (const name of given.operands) shell.assign(name, [isWhole && isPlain ? line : ANY]);
  for (const name of valuesOf(given, "-a")) shell.assign(name, [MANY]);
  shell.scope.input = ANY;
}

/** Assignments that the parser has recognised are already made, and only their names are among the words. */
function declare(shell: Shell, { name, operands, options }: Arguments): void {
  const letters = options.map(({ spellings }) => spellings[0]?.slice(1)).join("");
  if (letters.includes("n") && name !== "export") shell.distrust();
  for (const operand of operands) {
    const [variable = "", value] = operand.split(/\+?=(.*)/s);
    if (value !== undefined || isUnknown(variable)) shell.assign(variable, [ANY]);
    if (name === "export" || letters.includes("x")) shell.scope.exported.add(variable);
    if (/[^xagrfp]/.test(letters)) shell.assign(variable, [letters === "i" ? DIGITS : ANY]);
    if (name === "readonly" || /[^xagfpi]/.test(letters)) shell.distrust(variable);
  }
}

function setParameters({ scope }: Shell, words: readonly string[]): void {
  const at = words.findIndex(
    (word, index) =>
      index > 0 && (word === "--" || !(/^[-+]/.test(word) || /^[-+]\w*o$/.test(words[index - 1] ?? ""))),
  );
  if (at > 0) scope.variables.set("@", words.slice(words[at] === "--" ? at + 1 : at));
}

function shift({ scope }: Shell, count = "1"): void {
  const parameters = scope.variables.get("@") ?? [MANY];
  const isKnown = /^\d+$/.test(count) && !parameters.some((word) => word.includes(MANY));
  if (!isKnown) scope.variables.delete("@");
  else if (Number(count) <= parameters.length) scope.variables.set("@", parameters.slice(Number(count)));
}

export function runBuiltin(shell: Shell, words: readonly string[], given: Arguments): void {
  const [name = ""] = words;
  if (/^(cd|pushd|popd)$/.test(name)) changeDirectory(shell, given);
  else if (DECLARES.test(name)) declare(shell, given);
  else if (name === "read") read(shell, words);
  else if (name === "set") setParameters(shell, words);
  else if (name === "shift") shift(shell, words[1]);
  else if (name === "unset") for (const variable of given.operands) shell.assign(variable, [ANY]);
  else if (/^(mapfile|readarray|getopts)$/.test(name))
    for (const variable of given.operands) shell.assign(variable, [MANY]);
  else if (name === "printf" && words[1]?.startsWith("-v"))
    shell.assign(words[1].slice(2) || (words[2] ?? ""), [ANY]);
  else if (name === "let")
    for (const variable of words
      .slice(1)
      .join(" ")
      .match(/[a-z_]\w*/gi) ?? [])
      shell.assign(variable, [DIGITS]);
}
