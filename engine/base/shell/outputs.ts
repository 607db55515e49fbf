// What common programs print, as far as it is known without running them. It keeps "cannot tell" rare for
// `$(pwd)`, `$(mktemp -d)`, `$(cat <<EOF …)` and `find … | xargs …`.
import path from "node:path";
import { type Arguments, hasOption, valuesOf } from "./arguments.ts";
import {
  ANY,
  DIGITS,
  FOUND,
  isFileSet,
  isLiteral,
  isUnknown,
  LISTED,
  lastName,
  linesOf,
} from "./placeholders.ts";
import type { Scope } from "./scope.ts";

const MAX_SEQUENCE = 1001;
const SILENT = /^(cd|pushd|popd|:|true|false|test|\[|mkdir|touch|sleep|export|local|set|unset|shift|read)$/;
const PRINTS_NUMBERS = /^(nproc|pgrep|pidof|expr|uuidgen)$/;

function asLines(lines: readonly string[]): string {
  return lines.map((line) => `${line}\n`).join("");
}

function echoed(words: readonly string[]): string {
  const start = words.findIndex((word, at) => at > 0 && !/^-[neE]+$/.test(word));
  const text = start < 0 ? "" : words.slice(start).join(" ");
  if (text.includes("\\")) return ANY;
  return words.slice(1, start).some((word) => word.includes("n")) ? text : `${text}\n`;
}

function formatted([, format = "", ...values]: readonly string[]): string {
  if (/^-|[%\\]/.test(format.replace(/%s|\\n/g, "")) || isUnknown(format)) return ANY;
  const template = format.replaceAll("\\n", "\n");
  let [text, used] = ["", 0];
  do text += template.replaceAll("%s", () => values[used++] ?? "");
  while (used > 0 && used < values.length && text.length < 100_000);
  return used > 0 && used < values.length ? ANY : text;
}

/** The folders that `find` starts from. */
export function startingPoints(words: readonly string[]): string[] {
  const rest = words.slice(1).filter((word) => !/^-[HLP]$/.test(word));
  const end = rest.findIndex((word) => /^[-(!]/.test(word));
  const folders = end < 0 ? rest : rest.slice(0, end);
  return folders.length > 0 ? folders : ["."];
}

/** The globs of which every name that `find` acts on matches one. */
function namesFound(words: readonly string[]): string[] {
  const branches: string[][] = [[]];
  for (const word of words) {
    if (word === "-o" || word === "-or" || word === ",") branches.push([]);
    else branches.at(-1)?.push(word);
  }
  const isNegation = (word = ""): boolean => word === "!" || word === "-not";
  if (words.some((word, at) => isNegation(word) && words[at + 1] === "(")) return ["*"];
  const acting = branches.filter((branch, at) => branch.at(-1) !== "-prune" || at === branches.length - 1);
  return acting.map((branch) => {
    const action = branch.findIndex((word) => /^-(exec|ok|print|delete)/.test(word));
    const tests = action < 0 ? branch : branch.slice(0, action);
    const at = tests.findIndex((word, index) => word === "-name" && !isNegation(tests[index - 1]));
    const name = at < 0 ? "*" : (tests[at + 1] ?? "*");
    return isLiteral(name) ? name : "*";
  });
}

function below(folders: readonly string[], marker: string, names: readonly string[] = ["*"]): string[] {
  const starts = folders.length > 0 ? folders : ["."];
  return starts.flatMap((folder) => [...new Set(names)].map((name) => `${folder}/${marker}${name}`));
}

export function filesFound(words: readonly string[]): string[] {
  return below(startingPoints(words), FOUND, namesFound(words));
}

function sequence(operands: string[]): string {
  if (operands.length > 2 || !operands.every((operand) => /^\d+$/.test(operand)))
    return `${DIGITS}\n`.repeat(MAX_SEQUENCE);
  const [first = 1, last = 0] = (operands.length === 1 ? ["1", ...operands] : operands).map(Number);
  const length = Math.min(Math.max(last - first + 1, 0), MAX_SEQUENCE);
  return asLines(Array.from({ length }, (_, at) => (length === MAX_SEQUENCE ? DIGITS : String(first + at))));
}

function temporaryName(read: Arguments, scope: Scope): string {
  if (hasOption(read, "-p", "--tmpdir", "--suffix")) return ANY;
  const [template] = read.operands;
  const name = (template ?? "tmp.XXX").replace(/X{3,}/, DIGITS);
  const [folder = ANY] = scope.variables.get("TMPDIR") ?? [];
  return template === undefined || hasOption(read, "-t") ? `${folder}/${name}` : name;
}

function gitOutput(read: Arguments): string {
  const [subcommand, ...rest] = read.operands;
  if (hasOption(read, "-C", "--git-dir", "--work-tree", "--format", "--pretty")) return ANY;
  if (subcommand === "ls-files" && read.options.length === 0)
    return asLines(
      below([], LISTED, rest.length > 0 && rest.every((glob) => /^\*\.\w+$/.test(glob)) ? rest : ["*"]),
    );
  if (subcommand === "diff" && hasOption(read, "--name-only")) return asLines(below([], LISTED));
  if (subcommand === "grep" && hasOption(read, "-l")) return asLines(below([], LISTED));
  const isHash = subcommand === "rev-parse" && rest.length === 1 && /^HEAD[~^\d]*$/.test(rest[0] ?? "");
  const isPlain = read.options.every(({ spellings }) => spellings[0] === "--short");
  return (isHash || subcommand === "merge-base") && isPlain ? `${DIGITS}\n` : ANY;
}

function searchOutput(read: Arguments, input: string): string {
  const isListing = hasOption(read, "--files");
  const folders = read.operands.slice(isListing || hasOption(read, "-e", "-f") ? 0 : 1);
  if (isListing || hasOption(read, "-l", "-L")) {
    const skipsIgnored = read.name === "rg" && !hasOption(read, "-u", "--no-ignore");
    if (read.name !== "rg" && !hasOption(read, "-r")) return asLines(folders);
    const names = valuesOf(read, "--include");
    return asLines(below(folders, skipsIgnored ? LISTED : FOUND, names.length > 0 ? names : ["*"]));
  }
  const keepsLines = read.options.every(({ spellings }) => /^-[viEFwxe]$/.test(spellings[0] ?? ""));
  return folders.length === 0 && keepsLines ? someLinesOf(input) : ANY;
}

/** Some of a set of files are still in that set. Of any other text, it is not known what is left. */
function someLinesOf(input: string): string {
  return linesOf(input).every(isFileSet) ? input : ANY;
}

export function outputOf(words: readonly string[], read: Arguments, scope: Scope): string {
  const { name, operands, options } = read;
  const [first = "", second] = operands;
  if (name === "echo") return echoed(words);
  if (name === "printf") return formatted(words);
  if (SILENT.test(name)) return "";
  if (read.hasUnknownOptions) return ANY;
  if (
    PRINTS_NUMBERS.test(name) &&
    (name !== "expr" || words.slice(1).every((word) => /^[\d\ufdd2+*/%-]+$/.test(word)))
  )
    return `${DIGITS}\n`;
  switch (name) {
    case "cat":
      return words.length === 1 ? scope.input : ANY;
    case "pwd":
      return scope.directories.length === 1 ? asLines(scope.directories) : ANY;
    case "mktemp":
      return `${temporaryName(read, scope)}\n`;
    case "which":
      return asLines(operands.map((operand) => (operand.includes("/") ? operand : `/usr/bin/${operand}`)));
    case "seq":
      return options.length === 0 ? sequence(operands) : ANY;
    case "date":
      return first.startsWith("+")
        ? `${first
            .slice(1)
            .replace(/%[sYmdHMSNFTyj]/g, DIGITS)
            .replace(/%./g, ANY)}\n`
        : ANY;
    case "id":
      return /^-[ug]$/.test(words.slice(1).join(" ")) ? `${DIGITS}\n` : ANY;
    case "lsof":
      return hasOption(read, "-t") ? `${DIGITS}\n` : ANY;
    case "wc":
      return operands.length === 0 ? `${DIGITS}\n` : ANY;
    case "dirname":
      return isLiteral(first) && words.length === 2 ? `${path.dirname(first)}\n` : ANY;
    case "basename":
      return isLiteral(lastName(first)) && options.length === 0 && isLiteral(second ?? "")
        ? `${path.basename(first, second)}\n`
        : ANY;
    case "find":
      return words.some((word) => /^-(printf|exec|ok|ls)/.test(word)) ? ANY : asLines(filesFound(words));
    case "ls":
      return words.length === 1 ? asLines(below([], FOUND, ["[!.]*"])) : ANY;
    case "git":
      return gitOutput(read);
    case "grep":
    case "rg":
      return searchOutput(read, scope.input);
    case "sort":
    case "uniq":
    case "head":
    case "tail":
      return operands.length === 0 && !hasOption(read, "-c") ? someLinesOf(scope.input) : ANY;
    default:
      return ANY;
  }
}
