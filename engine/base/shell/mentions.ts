// The parts of a command that are only text: what `echo` prints, a commit's message, what `grep` looks for, comments.
import { type Command, forEachChild, type ParsedScript, parse, type SyntaxNode, type Word } from "unbash";
import { readArguments } from "./arguments.ts";

export interface Span {
  pos: number;
  end: number;
}

const MESSAGE_OPTION = /^(-[a-z]*m|--message|--title|--body|--grep)$/;

function textsOf(command: Command, printsText: boolean): Word[] {
  const args = command.args.filter((argument) => argument.type === "Word");
  const words = [command.name?.value ?? "", ...args.map(({ value }) => value)];
  const { name, positions, options } = readArguments(words);
  if (name === "echo" || name === "printf") return printsText ? args : [];
  if (name === "git" || name === "gh") return args.filter((_, at) => MESSAGE_OPTION.test(words[at] ?? ""));
  const isPatternFirst =
    /^([ef]?grep|rg)$/.test(name) && !options.some(({ spellings }) => /^-[ef]$/.test(spellings[0] ?? ""));
  return isPatternFirst ? args.filter((_, at) => at + 1 === positions[0]) : [];
}

function commentsIn(text: string, script: ParsedScript): Span[] {
  // A here-document's lines also lie between commands.
  if (text.includes("<<")) return [];
  const starts = [0, ...script.commands.map(({ end }) => end)];
  return starts.map((pos, at) => ({ pos, end: script.commands[at]?.pos ?? text.length }));
}

export function mentionsIn(text: string): Span[] {
  const script = parse(text);
  if (script.errors?.length) return [];
  const spans = commentsIn(text, script);

  function addText(node: SyntaxNode): void {
    if (/^(Literal|SingleQuoted)$/.test(node.type) || (node.type === "Word" && node.parts === undefined))
      spans.push(node);
    else if (node.type === "Word" || node.type === "DoubleQuoted") forEachChild(node, addText);
    else if (
      node.type === "CommandExpansion" &&
      node.script !== undefined &&
      node.script.source === undefined
    )
      visit(node.script, true);
  }

  /** `isShown` unless what the node prints may reach a program that runs it. */
  function visit(node: SyntaxNode, isShown: boolean): void {
    if (node.type !== "Command") {
      const isPassedOn = /^(Pipeline|Redirected|Function|Word|Coproc)$/.test(node.type);
      if (node.type !== "Word") forEachChild(node, (child) => visit(child, isShown && !isPassedOn));
      return;
    }
    // A file that is written early may be run later.
    const isLast = script.commands.at(-1)?.command === node;
    const isKept = node.redirects.some(
      (it) =>
        it.type === "Redirect" && (!isLast || it.target?.text.includes("(")) && !it.operator.endsWith("&"),
    );
    const printsText = isShown && !isKept;
    for (const word of textsOf(node, printsText)) addText(word);
    for (const it of node.redirects)
      if (it.type === "HereDoc" && it.body.parts === undefined && node.name?.value === "cat" && printsText)
        spans.push(it.body);
  }

  visit(script, true);
  return spans;
}
