// The paths that a command's arguments and redirections name for reading, and how far it reads into a folder.
import { type Arguments, hasOption, valuesOf } from "../../../base/shell/arguments.ts";
import { startingPoints } from "../../../base/shell/outputs.ts";
import { isLiteral, MANY } from "../../../base/shell/placeholders.ts";
import { directoriesAfter } from "../../../base/shell/scope.ts";
import type { Invocation, Script } from "../../../base/shell/script.ts";
import type { FolderReading, PathUse } from "./paths.ts";

const names = (list: string): Set<string> => new Set(list.split(" "));

/** They take no file's content, and list no folder. */
const READS_NOTHING = names(
  "echo printf cd pushd popd pwd test [ true false : exit return export local declare typeset readonly unset set " +
    "shift read let sleep kill pkill pgrep wait mkdir rmdir mktemp touch rm unlink chmod chown chgrp tee basename " +
    "dirname realpath which type seq expr tr df ps uname nproc shopt umask ulimit truncate",
);
/** They list names. */
const LISTS = names("ls find fd tree du stat readlink");
/** The last operand is where they write. */
const COPIES = names("cp mv ln install rsync scp");
/** The first operand is a pattern or a program, unless an option gives that. */
const TAKES_PATTERN = names("grep egrep fgrep rg ag sed awk gawk jq yq");
/** In a folder they read source files, and skip those that are hidden or ignored. */
const READS_SOURCES = names(
  "rg ag eslint prettier biome tsc vitest jest mocha ruff black isort flake8 pylint mypy pyright pytest unittest " +
    "compileall pip uv npm pnpm yarn cargo go gofmt cmake rubocop",
);
const GIT_READS_NOTHING = names(
  "status check-ignore ls-files rm branch switch push pull fetch remote clean init tag",
);
/** The first operand is a subcommand, so `cargo test` does not name the folder `test`. */
const HAS_SUBCOMMANDS = names(
  "git npm pnpm yarn bun cargo go pip uv poetry docker kubectl gh terraform dotnet",
);
/** The operands are names of tasks. */
const RUNS_TASKS = names("make just rake mvn gradle gradlew");
const INTERPRETERS = names("python node perl ruby php deno bun");

/** Where it runs, after an option such as git's -C. */
export function directoriesOf({ arguments: read, directories }: Invocation): readonly string[] {
  if (!/^(git|make|tar)$/.test(read.name)) return directories;
  const options = read.options.filter(
    ({ spellings }) => spellings[0] === "-C" && (read.name !== "git" || spellings.length === 1),
  );
  const changed = options.reduce((from, { value = "." }) => directoriesAfter(from, value), directories);
  return read.name === "tar" ? [...new Set([...directories, ...changed])] : changed;
}

function folderReading(read: Arguments): FolderReading | null {
  const { name } = read;
  if (LISTS.has(name)) return null;
  if (/^[ef]?grep$/.test(name)) {
    if (!hasOption(read, "-r", "-d") && !read.hasUnknownOptions) return null;
    return { only: valuesOf(read, "--include"), except: valuesOf(read, "--exclude", "--exclude-dir") };
  }
  if (name === "tar" || name === "rsync")
    return { except: hasOption(read, "--include") ? [] : valuesOf(read, "--exclude") };
  if (name === "git") return { skipsIgnored: !hasOption(read, "--force", "--no-index") };
  if (!READS_SOURCES.has(name) || (name === "rg" && hasOption(read, "-u"))) return {};
  // ripgrep's globs bring back files that it would skip.
  const globs = name === "rg" ? valuesOf(read, "-g").filter((glob) => !glob.startsWith("!")) : [];
  if (globs.length > 0) return { only: globs };
  return {
    skipsIgnored: !read.options.some(({ spellings }) => spellings[0]?.startsWith("--no-ignore")),
    skipsHidden: !hasOption(read, "--hidden", "-."),
  };
}

function operandsRead({ arguments: read, words, ownWords, input }: Invocation): readonly string[] {
  const { name, operands, positions } = read;
  if (name === "find") return startingPoints(words);
  if (ownWords.length < words.length)
    return operands.filter((_, at) => (positions[at] ?? 0) < ownWords.length);
  if (
    COPIES.has(name) &&
    !hasOption(read, "--target-directory") &&
    !operands.at(-1)?.includes(MANY) &&
    operands.length > 1
  )
    return operands.slice(0, -1);
  const isGitGrep = name === "git" && operands[0] === "grep";
  if (RUNS_TASKS.has(name)) return operands.filter((word) => !/^\w+$/.test(word));
  const subcommands =
    /^(npm|pnpm|yarn|bun)$/.test(name) && operands[0] === "run" ? 2 : Number(HAS_SUBCOMMANDS.has(name));
  if (!TAKES_PATTERN.has(name) && !isGitGrep)
    return operands.filter((word, at) => at >= subcommands || !/^[\w:-]+$/.test(word));
  const isGiven = hasOption(read, ...(/^[jy]q$/.test(name) ? ["-f"] : ["-e", "-f", "--files"]));
  const rest = operands.slice(isGitGrep ? 1 : 0);
  const files = isGiven || rest[0]?.includes(MANY) ? rest : rest.slice(1);
  const searchesHere =
    isGitGrep || (/^(rg|ag)$/.test(name) ? input === "" : name.endsWith("grep") && hasOption(read, "-r"));
  return files.length === 0 && searchesHere ? ["."] : files;
}

/** As in `if=FILE`, `@FILE`, `HEAD:FILE` and `file://FILE`. */
function pathsWithin(word: string): string[] {
  if (word.startsWith("file://")) return [word.slice(7)];
  return /[=@:<]/.test(word) && !/\s|:\/\//.test(word) ? word.split(/[=@:<,;]/).filter(isLiteral) : [];
}

function quotedIn(code: string): string[] {
  return [...code.matchAll(/(["'])([^\s"']{1,300})\1/g)].flatMap(([, , text = ""]) =>
    isLiteral(text) ? text : [],
  );
}

function usesOf(invocation: Invocation): PathUse[] {
  const { arguments: read, words, ownWords, input } = invocation;
  const [program = ""] = words;
  if (READS_NOTHING.has(read.name) || (read.name === "git" && GIT_READS_NOTHING.has(read.operands[0] ?? "")))
    return [];
  const operands = operandsRead(invocation);
  const isWrapper = ownWords.length < words.length;
  const options = LISTS.has(read.name) || isWrapper ? [] : read.options;
  const values = options.flatMap(({ value, isText }) => (value === undefined || isText ? [] : value));
  const texts = options.flatMap(({ value, isText }) => (isText ? (value ?? []) : []));
  const attached =
    read.name === "curl" ? texts.flatMap((text) => /^(?:[^\s=]*=)?[@<]([^;]+)/.exec(text)?.[1] ?? []) : [];
  const code = INTERPRETERS.has(read.name)
    ? [...valuesOf(read, "-c", "-e", "-p"), input].flatMap(quotedIn)
    : [];
  const isPath = (word: string): boolean =>
    word !== "" && (!/^[a-z]+:\/\//.test(word) || word.includes(MANY));
  const files = [
    ...[...operands, ...values].flatMap(pathsWithin),
    ...attached,
    ...code,
    ...(program.includes("/") ? [program] : []),
  ];
  const folder = folderReading(read);
  return directoriesOf(invocation).flatMap((directory) => [
    ...[...operands, ...values].filter(isPath).map((path) => ({ path, directory, folder })),
    ...files.filter(isPath).map((path) => ({ path, directory, folder: null })),
  ]);
}

export function pathsRead({ invocations, redirections }: Script): PathUse[] {
  const redirected = redirections.flatMap(({ access, path, directories }) =>
    access === "read" ? directories.map((directory) => ({ path, directory, folder: null })) : [],
  );
  return [...invocations.flatMap(usesOf), ...redirected];
}
