// Reads a package's test script: the calls of known runners, and the steps around them.
import path from "node:path";
import {
  type ChainedCommand,
  chainIn,
  commandsIn,
  quoted,
  type SimpleCommand,
  type Word,
} from "./shell-words.ts";

/** What the script has done to its shell before a step. */
export interface ShellSetup {
  /** Such as "cd app" or "export MODE=test", as they are written. */
  commands: string[];
  /** Where they lead, from the package's folder. */
  folder: string;
}

export interface RunnerCall {
  setup?: ShellSetup;
  program: "vitest" | "node" | "tsx" | "pytest";
  /** Assignments to variables, and arguments, both quoted. */
  variables: string[];
  args: string[];
  /** A script that cannot be taken apart, cut where Node's runner takes further flags. It runs in place of `args`. */
  script?: [start: string, end: string];
}

/** A command of the script that is no known runner. It runs as it is written. */
export interface OtherStep {
  setup?: ShellSetup;
  text: string;
  variables: string[];
  needsSuccess: boolean;
}

export type ScriptStep = RunnerCall | OtherStep;

type Scripts = Record<string, string>;

export const isRunner = (step: ScriptStep): step is RunnerCall => "program" in step;

/** What `npm init` writes. */
const NO_TESTS = /^echo .*no test specified/;

/** How many scripts may call one another on the way. */
const MAX_SCRIPTS = 4;

const ASSIGNMENT = /^([A-Za-z_]\w*)=(.*)$/s;
const CHANGES_SHELL = /^(?:cd|export|unset|set|source|\.|\w+=(?:"[^"]*"|'[^']*'|\S*)$)(?:\s|$)/;
const PACKAGE_MANAGERS = ["npm", "pnpm", "yarn"];
const LAUNCHER =
  /^(?:npx|env|cross-env|c8|exec|run|uv|poetry|python3?|--|-m|-y|--yes|--no-install|-s|--silent)$/;

/** Flags that would choose the report, wait for a person, stop early, or write in the tree. */
const DROPPED_WITH_VALUE =
  /^--(?:reporter|outputFile(?:\.[\w-]+)?|test-reporter(?:-destination)?|junit-?xml|bail|maxfail|watch-path|changed|coverage\..+)$/;
const DROPPED = /^(?:--(?:watch|run|ui|open|update|coverage|exitfirst|lf|pdb)|-[wux])$/;

function keptArguments(words: Word[]): string[] {
  const texts = words.map((word) => (typeof word === "string" ? word : word.pattern));
  const isDropped = (text: string, at: number): boolean => {
    if (!text.startsWith("-")) return DROPPED_WITH_VALUE.test(texts[at - 1] ?? "");
    const flag = text.replace(/=.*/s, "");
    return DROPPED.test(flag) || DROPPED_WITH_VALUE.test(flag);
  };
  return words.filter((_, at) => !isDropped(texts[at] ?? "", at)).map(quoted);
}

function directCall(program: string, rest: Word[]): Omit<RunnerCall, "variables"> | null {
  const args = keptArguments(rest);
  if (program === "pytest") return { program, args };
  if (program === "vitest")
    return { program, args: /^(?:run|watch|dev)$/.test(args[0] ?? "") ? args.slice(1) : args };
  if ((program === "node" || program === "tsx") && args.includes("--test")) return { program, args };
  return null;
}

/** Null unless the command calls a known runner, itself or through other scripts. */
function stepsOfCommand(command: SimpleCommand, scripts: Scripts, depth: number): ScriptStep[] | null {
  const variables: string[] = [];
  let mayNameScript = false;
  for (const [index, word] of command.words.entries()) {
    if (typeof word !== "string") return null;
    const rest = command.words.slice(index + 1);
    const [, name, value] = ASSIGNMENT.exec(word) ?? [];
    if (value !== undefined) {
      if (command.isPlain) variables.push(`${name}=${quoted(value)}`);
    } else if (PACKAGE_MANAGERS.includes(word)) {
      mayNameScript = true;
    } else if (mayNameScript && Object.hasOwn(scripts, word)) {
      const more = command.isPlain ? keptArguments(rest.filter((it) => it !== "--")) : [];
      const inner = stepsInScript(scripts, word, depth + 1, more);
      return inner.some(isRunner)
        ? inner.map((step) => ({ ...step, variables: [...variables, ...step.variables] }))
        : null;
    } else if (!LAUNCHER.test(word)) {
      const call = directCall(
        path.basename(word),
        command.isPlain ? rest : rest.filter((it) => it === "--test"),
      );
      return call && [{ ...call, variables }];
    }
  }
  return null;
}

/** Without the script's own arguments, as in `node --test $(find …)`, Node would run other files. */
function withNodeRunner(text: string): RunnerCall | null {
  const [start = "", end, ...more] = text.split(/(?<=\s--test)(?=\s|$)/);
  const callsNode = commandsIn(start).some(({ words }) => words.some((it) => it === "node" || it === "tsx"));
  if (more.length > 0 || !callsNode || !start.endsWith(" --test") || text.includes("--test-reporter"))
    return null;
  // Inside quotes, the report's path could not be put in.
  if (/["']/.test(start.replace(/'[^']*'|"[^"]*"/g, ""))) return null;
  return { program: "node", variables: [], args: [], script: [start, end ?? ""] };
}

/** A script that cannot be taken apart runs whole. Unless it can be asked for names, its runner then runs once more. */
function wholeScript(text: string, scripts: Scripts, depth: number): ScriptStep[] {
  const inPlace = withNodeRunner(text);
  if (inPlace !== null) return [inPlace];
  const whole = { text, variables: [], needsSuccess: true };
  for (const command of commandsIn(text)) {
    // What follows is meant for another folder.
    if (command.words[0] === "cd") break;
    const runner = stepsOfCommand(command, scripts, depth)?.find(isRunner);
    if (runner !== undefined) return [whole, runner];
  }
  return [whole];
}

function stepsOfLink({ text, needsSuccess }: ChainedCommand, scripts: Scripts, depth: number): ScriptStep[] {
  const [command] = commandsIn(text);
  if (!command?.isPlain) return wholeScript(text, scripts, depth);
  return stepsOfCommand(command, scripts, depth) ?? [{ text, variables: [], needsSuccess }];
}

function followedBy(first: ShellSetup, second: ShellSetup | undefined): ShellSetup {
  if (second === undefined) return first;
  const folder = path.isAbsolute(second.folder) ? second.folder : path.join(first.folder, second.folder);
  return { commands: [...first.commands, ...second.commands], folder };
}

/** Null for a `cd` whose folder is known only when it runs. */
function setupOf(text: string): ShellSetup | null {
  const [command] = commandsIn(text);
  const [program, folder] = command?.words ?? [];
  if (program !== "cd") return { commands: [text], folder: "." };
  return command?.isPlain && typeof folder === "string" ? { commands: [text], folder } : null;
}

function stepsInText(text: string, scripts: Scripts, depth: number): ScriptStep[] {
  const chain = chainIn(text);
  if (chain === null) return wholeScript(text, scripts, depth);
  const steps: ScriptStep[] = [];
  let setup: ShellSetup = { commands: [], folder: "." };
  for (const [index, link] of chain.entries()) {
    if (CHANGES_SHELL.test(link.text)) {
      const more = setupOf(link.text);
      if (more === null) return wholeScript(text, scripts, depth);
      setup = followedBy(setup, more);
      continue;
    }
    // Another folder may have scripts of its own.
    const known = setup.folder === "." ? scripts : {};
    for (const step of stepsOfLink({ ...link, needsSuccess: link.needsSuccess || index === 0 }, known, depth))
      steps.push({ ...step, setup: followedBy(setup, step.setup) });
  }
  return steps;
}

/** With those of its pre and post scripts. `args` go to the script's last command, as npm passes them. */
export function stepsInScript(scripts: Scripts, name = "test", depth = 1, args: string[] = []): ScriptStep[] {
  const text = scripts[name] ?? "";
  if (depth > MAX_SCRIPTS || text.trim() === "" || NO_TESTS.test(text)) return [];
  const [before = [], own = [], after = []] = [
    scripts[`pre${name}`],
    [text, ...args].join(" "),
    scripts[`post${name}`],
  ].map((each) => (each?.trim() ? stepsInText(each, scripts, depth) : []));
  return [...before, ...own, ...after];
}
