// Matches a command against the patterns of `policy.denyCommands`: by the programs that it starts, and by its text.
import { REASONS, type Reason } from "../../../model/policies/reasons.ts";
import { mentionsIn, type Span } from "./mentions.ts";
import { isUnknown, knownStart, lastName } from "./placeholders.ts";
import { type Invocation, readScript, type ScriptPlace } from "./script.ts";

/** The patterns do not depend on the disk, so replay needs nothing but the command. */
const NOWHERE: ScriptPlace = {
  directory: "/(directory)",
  home: "/(home)",
  glob: () => [],
  isFolder: () => true,
  repositoryOf: (directory) => directory,
  gitAlias: () => null,
};

export interface CommandPattern {
  expression: RegExp;
  /** The text before its first `*`. Empty for a regular expression. */
  start: string;
}

/** The program as it is started, and without the options before its subcommand. */
function linesOf({ words, arguments: { positions, possibleValues } }: Invocation): string[] {
  const starts = new Set([1, positions[0] ?? 1, (possibleValues.has(0) && positions[1]) || 1]);
  return [...starts].map((start) => [lastName(words[0] ?? ""), ...words.slice(start)].join(" ").normalize());
}

function matchesOutside(expression: RegExp, text: string, mentions: () => Span[]): boolean {
  const search = new RegExp(expression, `${expression.flags}g`);
  for (let found = search.exec(text); found !== null; found = search.exec(text)) {
    const { index } = found;
    const mention = mentions().find(({ pos, end }) => pos <= index && index < end);
    if (mention === undefined) return true;
    search.lastIndex = mention.end;
  }
  return false;
}

export interface ParsedCommand {
  matches(pattern: CommandPattern): boolean;
  /** Why it may match all the same, with how to rephrase it. */
  doubt(pattern: CommandPattern): string | null;
}

/** `text` is the command with its continued lines joined. */
export function parseCommand(command: string, text: string): ParsedCommand {
  const { invocations, unread } = readScript(command, NOWHERE);
  const lines = [...new Set(invocations.flatMap(linesOf))];
  let mentions: Span[] | undefined;
  const mayBecome = (line: string, start: string): boolean => {
    const known = knownStart(line);
    return isUnknown(line[known.length] ?? "") && start.length > known.length && start.startsWith(known);
  };
  return {
    matches: ({ expression }) =>
      lines.some((line) => expression.exec(line)?.index === 0) ||
      matchesOutside(expression, text, () => (mentions ??= unread === null ? mentionsIn(text) : [])),
    doubt({ start }) {
      const reason: Reason | null =
        unread ?? (lines.some((line) => mayBecome(line, start)) ? "argument" : null);
      return reason && REASONS[reason];
    },
  };
}
