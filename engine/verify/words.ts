// The words of a shell command, as far as they can be known without running it.
import { type GlobPattern, type ParseEntry, parse, quote } from "shell-quote";

export type Word = string | GlobPattern;

export interface SimpleCommand {
  words: Word[];
  /** False if it has a variable, a substitution or a redirection, so that its words are not all that it says. */
  isPlain: boolean;
}

const SEPARATORS = ["&&", "||", ";", "|", "|&", "&", "(", ")"];

/** Stands for a variable's value. No real word holds it. */
const UNKNOWN = "\0";

function entriesOf(line: string): ParseEntry[] {
  try {
    return parse(line, () => UNKNOWN);
  } catch {
    return [];
  }
}

export function commandsIn(script: string): SimpleCommand[] {
  const commands: SimpleCommand[] = [];
  for (const line of script.replaceAll("\\\n", "").split("\n")) {
    let command: SimpleCommand = { words: [], isPlain: true };
    commands.push(command);
    for (const entry of entriesOf(line)) {
      if (typeof entry === "string" || ("op" in entry && entry.op === "glob")) {
        const text = typeof entry === "string" ? entry : entry.pattern;
        if (text.includes(UNKNOWN) || text.includes("`")) command.isPlain = false;
        command.words.push(entry);
      } else if ("op" in entry && SEPARATORS.includes(entry.op)) {
        command = { words: [], isPlain: true };
        commands.push(command);
      } else if ("op" in entry) {
        command.isPlain = false;
      }
    }
  }
  return commands;
}

/** As the shell must be given it. */
export function quoted(word: Word): string {
  return typeof word === "string" && /^[\w@%+=:,./-]+$/.test(word) ? word : quote([word]);
}
