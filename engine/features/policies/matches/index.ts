// Reads the facts of one call: for each atomic match, whether it holds.
import path from "node:path";
import type { Atom } from "../../../../model/policies/atoms.ts";
import type { SeenCall } from "../../../../model/policies/definition.ts";
import type { Reason } from "../../../../model/policies/reasons.ts";
import type { Truth } from "../../../../model/policies/truth.ts";
import { joinedAsWritten } from "../../../base/real-path.ts";
import { programName, readArguments } from "../../../base/shell/arguments.ts";
import { fromOutside, isLiteral, UNBOUNDED } from "../../../base/shell/placeholders.ts";
import { type Invocation, readScript, type Script } from "../../../base/shell/script.ts";
import { parseArguments } from "../../../core/tool.ts";
import { type Answer, answerOfTest, every, some } from "./answer.ts";
import { fitsWildcard, patternMatches } from "./commands.ts";
import { Disk, type DiskRecord, type Place } from "./disk.ts";
import { whyInexact } from "./exact.ts";
import { directoriesOf, pathsRead } from "./named-paths.ts";
import { PathMatcher, type PathUse } from "./paths.ts";
import { programOf, shownPath } from "./program.ts";

export { UNBOUNDED } from "../../../base/shell/placeholders.ts";
export type { DiskRecord, Place } from "./disk.ts";

export interface AtomFact {
  truth: Truth;
  /** At most how often the call does it, up to UNBOUNDED. */
  times: number;
  /** Why the engine cannot tell. */
  reason?: Reason;
  /** Why the success of a call that matches does not count for `passed`. */
  inexact?: Reason;
  /** The command may change files first, and no shim will see the program start. */
  afterOtherWork?: true;
}

export interface CallReading {
  /** One for each atom. */
  facts: AtomFact[];
  /** What the disk has answered, also to `seen`. Given back as `place.disk`, it leads to the same facts. */
  disk: DiskRecord;
  seen(): SeenCall;
}

interface Call {
  /** Its own name first, and then the name behind `dyn`. */
  tools: { name: string; input: Record<string, unknown> }[];
  script: Script | null;
  reads(): PathUse[];
  writes: PathUse[];
}

const MAX_PATHS = 3000;

const NO: AtomFact = { truth: "no", times: 0 };

function factOf(answer: Answer, times = 1): AtomFact {
  if (answer === false) return NO;
  return answer === true ? { truth: "yes", times } : { truth: "unknown", times, reason: answer };
}

/** The arguments under the program's own name, and under that of the file which a link leads to. */
function readingsOf({ words, arguments: read, directories }: Invocation, disk: Disk) {
  const [program = "", ...rest] = words;
  const file = joinedAsWritten(directories[0] ?? "", program);
  const real = program.includes("/") && isLiteral(file) ? disk.realPath(file) : program;
  return programName(real) === read.name ? [read] : [read, readArguments([real, ...rest])];
}

function skipsShimAfterOtherWork(invocations: readonly Invocation[], at: number): boolean {
  const { words, environment, times } = invocations[at] as Invocation;
  const others = times > 1 ? invocations.toSpliced(at, 1) : invocations.slice(0, at);
  const skipsPath =
    words[0]?.includes("/") || "PATH" in environment || others.some((it) => it.arguments.name === "sudo");
  const isWork = (it: Invocation): boolean => it.ownWords.length === it.words.length && it.words[0] !== "cd";
  return skipsPath && others.some(isWork);
}

function commandFact(patterns: string[][], test: Atom["test"], script: Script, disk: Disk): AtomFact {
  const { invocations, unread } = script;
  let times = unread === null ? 0 : UNBOUNDED;
  const answers = invocations.map((invocation, at) => {
    const answer = some(readingsOf(invocation, disk), (read) => {
      const named = some(patterns, (pattern) => patternMatches(pattern, read));
      if (named === false || test === undefined) return named;
      const tested = some(directoriesOf(invocation), (directory) =>
        answerOfTest(
          test,
          programOf({ ...invocation, arguments: read }, directory, () => invocations.slice(0, at), disk),
        ),
      );
      return every([named, tested]);
    });
    if (answer !== false) times = Math.min(times + invocation.times, UNBOUNDED);
    return answer;
  });
  const fact = factOf(
    some([...answers, unread ?? false], (answer) => answer),
    times,
  );
  const inexact = fact.truth === "yes" ? whyInexact(patterns, script, disk) : null;
  const afterOtherWork = answers.some((answer, at) => answer && skipsShimAfterOtherWork(invocations, at));
  return { ...fact, ...(inexact && { inexact }), ...(afterOtherWork && { afterOtherWork }) };
}

function factFor({ data, test }: Atom, call: Call, disk: Disk): AtomFact {
  if (data.type === "command")
    return call.script === null ? NO : commandFact(data.patterns, test, call.script, disk);
  if (data.type === "tool") {
    const tool = call.tools.findLast(({ name }) => fitsWildcard(data.name, name));
    return factOf(
      tool !== undefined && (test === undefined || answerOfTest(test, structuredClone(tool.input))),
    );
  }
  const uses = data.type === "reads" ? call.reads() : call.writes;
  if (uses.length > MAX_PATHS) return factOf("too_large");
  const matcher = uses.length > 0 ? new PathMatcher(data.globs, disk) : null;
  const answer = matcher !== null && some(uses, (use) => matcher.answerFor(use));
  return factOf(answer || (data.type === "reads" && (call.script?.unread ?? false)));
}

function readingOf(atoms: readonly Atom[], call: Call, disk: Disk): CallReading {
  const resolved = (uses: PathUse[]): string[] => {
    const paths = uses
      .slice(0, MAX_PATHS)
      .map((use) => joinedAsWritten(use.directory, use.path))
      .filter(isLiteral);
    return [...new Set(paths.map((file) => shownPath(disk.realPath(file), disk.directory)))];
  };
  const { name = "", input = {} } = call.tools.at(-1) ?? {};
  return {
    facts: atoms.map((atom) => factFor(atom, call, disk)),
    disk: disk.record,
    seen: () => ({
      tool: name,
      arguments: structuredClone(input),
      reads: resolved(call.reads()),
      writes: resolved(call.writes),
    }),
  };
}

function commandCall(command: string, script: Script): Call {
  let uses: PathUse[] | undefined;
  return {
    tools: [{ name: "bash", input: { command } }],
    script,
    reads: () => (uses ??= pathsRead(script)),
    writes: [],
  };
}

function toolCall(name: string, input: Record<string, unknown>, disk: Disk): Call {
  const tools = [{ name, input }];
  if (name === "bash" && typeof input.command === "string")
    return { ...commandCall(input.command, readScript(input.command, disk)), tools };
  if (name === "dyn" && typeof input.name === "string" && /^[^/]+\/.*[^*]$/s.test(input.name))
    tools.push({ name: input.name, input: Object(input.arguments ?? {}) });
  const file = {
    path: typeof input.path === "string" && input.path !== "" ? fromOutside(input.path) : ".",
    directory: disk.directory,
    folder: null,
  };
  const only =
    typeof input.glob === "string" && /^[^!]/.test(input.glob) ? [input.glob.replace(/^\*\*\//, "")] : [];
  const reads: PathUse[] = [];
  // An edit can show lines of the file, but it is not a reading that "read before write" could count.
  if (/^(read_file|list_directory|glob_files)$/.test(name)) reads.push(file);
  if (name === "grep_files") reads.push({ ...file, folder: { skipsIgnored: true, only } });
  return { tools, script: null, reads: () => reads, writes: /^(write|edit)_file$/.test(name) ? [file] : [] };
}

/** A command's writes are not known before it runs, so `writes` is "no" for it: see `pathMatches`. */
export function readCall(
  atoms: readonly Atom[],
  call: { name: string; arguments: string },
  place: Place,
): CallReading {
  const disk = new Disk(place);
  // A call whose arguments are malformed never runs.
  return readingOf(atoms, toolCall(call.name, parseArguments(call.arguments) ?? {}, disk), disk);
}

/** For a program that is about to start. What it starts in turn is not included. */
export function readProgram(
  atoms: readonly Atom[],
  {
    argv,
    cwd,
    environment = {},
  }: { argv: readonly string[]; cwd: string; environment?: Record<string, string> },
  place: Place,
): CallReading {
  const disk = new Disk(place);
  const words = argv.map(fromOutside);
  const invocation = {
    words,
    ownWords: words,
    arguments: readArguments(words),
    directories: [cwd],
    environment,
    input: "",
    times: 1,
  };
  const script = { syntax: null, invocations: [invocation], redirections: [], unread: null };
  return readingOf(atoms, commandCall(argv.join(" "), script), disk);
}

/** Whether the globs of a `reads` or `writes` cover this path, which is absolute or relative to the session's directory. */
export function pathMatches({ data }: Atom, file: string, place: Place): boolean {
  return (
    "globs" in data &&
    new PathMatcher(data.globs, new Disk(place)).matches(path.resolve(place.directory, file))
  );
}

/** Whether the command's text shows this program with these arguments, as far as it spells them out. */
export function showsProgram(
  command: string,
  [program = "", ...args]: readonly string[],
  place: Place,
): boolean {
  const isSpelledOut = (word: string): boolean => isLiteral(word) && !/[*?[]/.test(word);
  const shows = ({ words: [name = "", ...words] }: Invocation): boolean => {
    if (isLiteral(name) && programName(name) !== programName(program)) return false;
    const openAt = [name, ...words].findIndex((word) => !isSpelledOut(word));
    if (openAt < 0 && words.length !== args.length) return false;
    return words.every((word, at) => (openAt >= 0 && at + 1 >= openAt) || word === args[at]);
  };
  // The disk expands git's aliases, but also globs, which may match other files by now.
  return [{ ...place, disk: {} }, place].some((each) => {
    const { invocations, unread } = readScript(command, new Disk(each));
    return unread !== null || invocations.some(shows);
  });
}
