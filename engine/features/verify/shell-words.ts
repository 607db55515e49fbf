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

export interface ChainedCommand {
  /** As it is written in the script. */
  text: string;
  /** It follows "&&", and so runs only if the command before it succeeded. */
  needsSuccess: boolean;
}

/** Quotes, escapes, redirections such as 2>&1, separators, and single characters. */
const TOKEN = /'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[<>]&|&&|./gs;
const CONTROL_FLOW = /^(?:pushd|exit|exec|trap|if|for|while|until|case|\{|!)(?:\s|$)/;

/** The commands of a script that only joins them with "&&", ";" or new lines. Null for any other script. */
export function chainIn(script: string): ChainedCommand[] | null {
  const links: ChainedCommand[] = [{ text: "", needsSuccess: false }];
  for (const [token] of script.matchAll(TOKEN)) {
    const last = links.at(-1) as ChainedCommand;
    if (/^[|&()`#'"]$/.test(token)) return null;
    if (!["&&", ";", "\n"].includes(token)) last.text += token;
    else if (last.text.trim() !== "") links.push({ text: "", needsSuccess: token === "&&" });
  }
  const chain = links.map((link) => ({ ...link, text: link.text.trim() })).filter(({ text }) => text !== "");
  return chain.some(({ text }) => CONTROL_FLOW.test(text)) ? null : chain;
}
