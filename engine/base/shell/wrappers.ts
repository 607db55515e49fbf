// The commands that a program starts for its caller: `sudo X`, `xargs X`, `find -exec X`, `bash -c X` and so on.
import { type Arguments, hasOption, programName, readArguments, valuesOf } from "./arguments.ts";
import { entryOf } from "./option-tables.ts";
import { filesFound } from "./outputs.ts";
import { ANY, isFileSet, isUnknown, linesOf, MANY, UNBOUNDED } from "./placeholders.ts";

/** Stands for the directory of a command that runs in a container or on another host. */
const ELSEWHERE = "/(elsewhere)";

export type Inner = ({ words: string[] } | { script: string; parameters?: string[] }) & {
  times?: number;
  directory?: string;
  /** `NAME=value` */
  assignments?: string[];
};

export interface Wrapping {
  inner: Inner[];
  /** The wrapper's words without those of the commands that it starts. */
  ownWords: readonly string[];
}

interface Wrapper {
  /** As in option-tables.ts. */
  options?: string;
  /** How many operands come before the command. */
  skips?: number;
  /** The options whose value is a script. */
  script?: string[];
  /** The options whose value is the directory. */
  directory?: string[];
  /** The options with which it starts nothing. */
  inert?: string[];
  /** It joins the words and gives them to a shell. */
  joins?: true;
  repeats?: true;
}

const PACKAGE_RUNNER: Wrapper = {
  options: "p|package: c|call: w|workspace: registry: y|yes q",
  script: ["-c"],
};
const PYTHON_RUNNER: Wrapper = {
  options:
    "with: from: p|python: project: directory: extra: group: env-file= spec: n|name: frozen locked isolated all-extras q",
  directory: ["--directory"],
};

const WRAPPERS: Readonly<Record<string, Wrapper>> = {
  command: { options: "p v V", inert: ["-v", "-V"] },
  builtin: {},
  exec: { options: "a:" },
  env: { options: "u|unset: C|chdir: S|split-string: a|argv0: P: i|ignore-environment 0", directory: ["-C"] },
  sudo: {
    options: "u|user: g|group: h|host: p|prompt: C: D|chdir: R: T: U: r: t: l|list E H n i s S b k",
    directory: ["-D"],
    inert: ["-l"],
  },
  doas: { options: "u: C:" },
  su: { options: "c|command: s|shell: g:", skips: Infinity, script: ["-c"] },
  runuser: { options: "u|user: c|command: g:", script: ["-c"] },
  script: { options: "c|command:", skips: Infinity, script: ["-c"] },
  timeout: { options: "s|signal: k|kill-after: foreground preserve-status", skips: 1 },
  time: { options: "f|format: o|output= p v" },
  nice: { options: "n|adjustment:" },
  ionice: { options: "c|class: n|classdata:" },
  stdbuf: { options: "i|input: o|output: e|error:" },
  strace: { options: "o= e: p: s:" },
  flock: { options: "w|timeout: E: c|command:", skips: 1, script: ["-c"] },
  watch: { options: "n|interval:", joins: true, repeats: true },
  taskset: { skips: 1 },
  chrt: { skips: 1 },
  chroot: { skips: 1 },
  nohup: {},
  setsid: {},
  unshare: {},
  unbuffer: {},
  busybox: {},
  fakeroot: {},
  "xvfb-run": { options: "s|server-args: n:" },
  "cross-env": {},
  corepack: {},
  npx: PACKAGE_RUNNER,
  bunx: PACKAGE_RUNNER,
  pnpx: PACKAGE_RUNNER,
  "npm exec": PACKAGE_RUNNER,
  "pnpm exec": {},
  "pnpm dlx": PACKAGE_RUNNER,
  "yarn exec": {},
  "yarn dlx": PACKAGE_RUNNER,
  "bundle exec": {},
  "direnv exec": { skips: 1 },
  uvx: PYTHON_RUNNER,
  "uv run": PYTHON_RUNNER,
  "pipx run": PYTHON_RUNNER,
  "poetry run": {},
  "pipenv run": {},
  "pdm run": {},
  "conda run": PYTHON_RUNNER,
  "git bisect run": {},
  "git submodule foreach": { joins: true, repeats: true },
};

const SHELL = /^(r?ba|da|z|k|a|mk|fi)?sh$/;
/** A file that is the shell's input, or the output of another command. */
export const isStream = (file: string): boolean => /^(-$|\/dev\/(stdin|fd\/)|\/proc\/.*\/fd\/)/.test(file);

function wrapped(wrapper: Wrapper, words: readonly string[], start: number): Wrapping {
  const { options = "", skips = 0 } = wrapper;
  const own = words.slice(start);
  const read = readArguments(["", ...own.slice(1)], { table: options, optionsEndAt: skips + 1 });
  if (hasOption(read, ...(wrapper.inert ?? []))) return { inner: [], ownWords: words.slice(0, 1) };
  const at = read.positions[skips] ?? own.length;
  const rest = own.slice(at);
  // `env -` clears the environment.
  const count = rest.findIndex((word) => !/^(\w+=|-$)/.test(word) || word.includes(MANY));
  const assignments = rest.splice(0, count < 0 ? rest.length : count).filter((word) => word !== "-");
  const shared = {
    assignments,
    directory: valuesOf(read, ...(wrapper.directory ?? [])).at(-1),
    times: wrapper.repeats && UNBOUNDED,
  };
  const scripts = valuesOf(read, ...(wrapper.script ?? []));
  const ownWords = words.slice(0, start + at).filter((word) => !scripts.includes(word));
  const [split] = words[0]?.endsWith("env") ? valuesOf(read, "-S") : [];
  if (split !== undefined)
    return { inner: [{ ...shared, script: `env ${split} "$@"`, parameters: rest }], ownWords: [] };
  if (own.slice(0, at).some((word) => word.includes(MANY))) return { inner: [{ script: ANY }], ownWords };
  const inner: Inner[] = scripts.map((script) => ({ ...shared, script }));
  // An unlisted option may take the next word, and the command then starts later.
  const unsure = [...read.possibleValues].map((index) => start + (read.positions[index] ?? 0));
  for (const value of unsure.slice(0, 1)) inner.push({ words: words.toSpliced(value - 1, 2) });
  // A package's name may end in its version.
  if (wrapper === PACKAGE_RUNNER && rest[0] !== undefined) rest[0] = rest[0].replace(/(?<=.)@[^/]*$/, "");
  if (rest.length > 0)
    inner.push(wrapper.joins ? { ...shared, script: rest.join(" ") } : { ...shared, words: rest });
  return { inner, ownWords };
}

function shell(words: readonly string[], input: string): Wrapping | null {
  let [at, letters] = [1, ""];
  for (; /^[-+]./.test(words[at] ?? ""); at++) {
    const word = words[at] ?? "";
    if (isUnknown(word)) return { inner: [{ script: ANY }], ownWords: words };
    if (word === "--version" || word === "--help") return null;
    if (/^-[^-]/.test(word)) letters += word;
    if (/^([-+][a-zA-Z]*[oO]|--rcfile|--init-file)$/.test(word)) at++;
  }
  const [first, ...rest] = words.slice(at);
  // With -n it only checks the syntax.
  if (letters.includes("n") && !words.some((word) => word.startsWith("+"))) return null;
  if (letters.includes("c"))
    return { inner: [{ script: first ?? "", parameters: rest.slice(1) }], ownWords: words.slice(0, at) };
  if (first === undefined || letters.includes("s"))
    return { inner: [{ script: input, parameters: words.slice(at) }], ownWords: words };
  if (!isStream(first)) return { inner: [{ words: [first, ...rest] }], ownWords: words.slice(0, at + 1) };
  return {
    inner: [{ script: /^(-|\/dev\/stdin)$/.test(first) ? input : ANY, parameters: rest }],
    ownWords: words,
  };
}

const XARGS =
  "I: J: n|max-args: L: P|max-procs: d|delimiter: a|arg-file= E: s|max-chars: 0|null r|no-run-if-empty t i|replace";

function xargs(words: readonly string[], input: string): Wrapping {
  const read = readArguments(words, { table: XARGS, optionsEndAt: 1 });
  const ownWords = words.slice(0, read.positions[0]);
  if (read.options.some(({ next, spellings }) => next !== undefined && spellings[0]?.startsWith("--")))
    return { inner: [{ script: ANY }], ownWords };
  const command = read.operands.length > 0 ? read.operands : ["echo"];
  const isPlain = !hasOption(read, "-a", "-d") && !/['"\\]/.test(input);
  const lines = isPlain ? linesOf(input) : [ANY];
  const isCounted = !lines.some((line) => isUnknown(line) || isFileSet(line));
  const mark = valuesOf(read, "-I", "-J", "--replace")[0] ?? (hasOption(read, "-i") ? "{}" : undefined);
  if (mark !== undefined) {
    const filled = (line: string): string[] =>
      command.map((word) => (isUnknown(mark) ? ANY : word.replaceAll(mark, () => line)));
    return {
      inner: lines.map((line) => ({ words: filled(line), times: isCounted ? 1 : UNBOUNDED })),
      ownWords,
    };
  }
  const items = lines.flatMap((line) => line.replaceAll(ANY, MANY).match(/\S+/g) ?? []);
  if (isCounted && items.length > 0 && valuesOf(read, "-n")[0] === "1")
    return { inner: items.map((item) => ({ words: [...command, item] })), ownWords };
  const runs = hasOption(read, "-n", "-L", "-l", "-s") ? Math.max(items.length, 1) : 1;
  return { inner: [{ words: [...command, ...items], times: isCounted ? runs : UNBOUNDED }], ownWords };
}

function find(words: readonly string[]): Wrapping | null {
  const [inner, ownWords]: [Inner[], string[]] = [[], []];
  for (let at = 0; at < words.length; at++) {
    const word = words[at] ?? "";
    ownWords.push(word);
    if (!/^-(exec|ok)(dir)?$/.test(word)) continue;
    const command: string[] = [];
    for (at++; at < words.length && words[at] !== ";" && !(words[at] === "+" && words[at - 1] === "{}"); at++)
      command.push(words[at] ?? "");
    for (const file of filesFound(words))
      inner.push({ words: command.map((part) => part.replaceAll("{}", () => file)), times: UNBOUNDED });
  }
  return inner.length > 0 ? { inner, ownWords } : null;
}

function parallel(words: readonly string[]): Wrapping {
  const read = readArguments(words, {
    table: "j|jobs: n: N: S: a= I: results: joblog: q|quote k",
    optionsEndAt: 1,
  });
  if (read.possibleValues.size > 0 || hasOption(read, "-q", "-I"))
    return { inner: [{ script: ANY }], ownWords: [] };
  const end = read.operands.findIndex((word) => word.startsWith(":::"));
  const command = read.operands.slice(0, end < 0 ? undefined : end).join(" ");
  const template = /\{.*\}/.test(command) ? command.replace(/\{[^\s}]*\}/g, '"$1"') : `${command} "$1"`;
  const given = read.operands.slice(end + 1);
  const isListed =
    read.operands[end] === ":::" && !given.some((word) => word.startsWith(":::")) && !/\{[^}]/.test(command);
  const inner = (isListed ? given : [ANY]).map((item) => ({
    script: command === "" ? item : template,
    parameters: [item],
    times: isListed ? 1 : UNBOUNDED,
  }));
  return { inner, ownWords: words.slice(0, read.positions[0]) };
}

/** The command that follows the name of a host, a container or an image. */
function elsewhere(words: readonly string[], { name, operands }: Arguments): Inner[] {
  const subcommand = /^(docker( compose)? (exec|run)|kubectl exec|ssh)( |$)/.exec(
    [name, ...operands.slice(0, 2)].join(" "),
  )?.[1];
  if (subcommand === undefined) return [];
  const count = subcommand.split(" ").length;
  const { positions } = readArguments(words, { optionsEndAt: count + 1 });
  const rest = words.slice(positions[count] ?? words.length);
  if (rest.length === 0) return [];
  return [
    name === "ssh" ? { script: rest.join(" "), directory: ELSEWHERE } : { words: rest, directory: ELSEWHERE },
  ];
}

/** Null for a program that starts no command of its caller's. */
export function unwrap(words: readonly string[], read: Arguments, input: string): Wrapping | null {
  const { name, operands, positions } = read;
  if (SHELL.test(name)) return shell(words, input);
  if (name === "xargs") return xargs(words, input);
  if (name === "find") return find(words);
  if (name === "parallel") return parallel(words);
  for (const count of [0, 1, 2]) {
    const wrapper = entryOf(WRAPPERS, [name, ...operands.slice(0, count)].join(" "));
    if (wrapper !== undefined) return wrapped(wrapper, words, positions[count - 1] ?? 0);
  }
  if (name === "git" && operands[0] === "rebase")
    return { inner: valuesOf(read, "-x").map((script) => ({ script, times: UNBOUNDED })), ownWords: words };
  if (/^git-[a-z]/.test(name))
    return { inner: [{ words: ["git", name.slice(4), ...words.slice(1)] }], ownWords: [] };
  if (name === "python") {
    const at = words.indexOf("-m");
    const isFirst = at > 0 && at < (positions[0] ?? Infinity) && words[at + 1] !== undefined;
    if (isFirst) return { inner: [{ words: words.slice(at + 1) }], ownWords: [] };
    if (programName(operands[0] ?? "") === "manage.py")
      return { inner: [{ words: words.slice(positions[0]) }], ownWords: [] };
  }
  const inner = elsewhere(words, read);
  return inner.length > 0 ? { inner, ownWords: words } : null;
}
