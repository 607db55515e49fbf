// Finds the call of a known runner in a package's test script.
import path from "node:path";
import { commandsIn, quoted, type SimpleCommand, type Word } from "./words.ts";

export interface RunnerCall {
  program: "vitest" | "node" | "tsx" | "pytest";
  /** Assignments to variables, and arguments, both quoted. */
  variables: string[];
  args: string[];
}

/** How many scripts may call one another on the way. */
const MAX_SCRIPTS = 4;

const ASSIGNMENT = /^([A-Za-z_]\w*)=(.*)$/s;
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

function callOf(command: SimpleCommand, scripts: Record<string, string>, depth: number): RunnerCall | null {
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
      const inner = callInScript(scripts, word, depth + 1);
      const more = command.isPlain ? keptArguments(rest.filter((it) => it !== "--")) : [];
      return (
        inner && { ...inner, variables: [...variables, ...inner.variables], args: [...inner.args, ...more] }
      );
    } else if (!LAUNCHER.test(word)) {
      const call = directCall(
        path.basename(word),
        command.isPlain ? rest : rest.filter((it) => it === "--test"),
      );
      return call && { ...call, variables };
    }
  }
  return null;
}

export function callInScript(scripts: Record<string, string>, name = "test", depth = 1): RunnerCall | null {
  if (depth > MAX_SCRIPTS) return null;
  for (const command of commandsIn(scripts[name] ?? "")) {
    // What follows is meant for another folder.
    if (command.words[0] === "cd") return null;
    const call = callOf(command, scripts, depth);
    if (call !== null) return call;
  }
  return null;
}
