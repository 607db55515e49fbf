// The definitions in a source text, by tree-sitter.
import { createRequire } from "node:module";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import type { Language, Node, Parser, Tree } from "@vscode/tree-sitter-wasm";
import { clip, oneLine } from "../../../base/text.ts";
import type { Grammar } from "./grammars.ts";

const PARSE_MS = 2000;
/** The parser yields to the event loop this often. */
const SLICE_MS = 20;
const MAX_SIGNATURE_LENGTH = 160;
const FUNCTION_VALUES = ["arrow_function", "function_expression", "generator_function", "class"];

export interface Definition {
  /** From 1. */
  line: number;
  /** How many definitions it is inside. */
  depth: number;
  signature: string;
}

const load = createRequire(import.meta.url);
const treeSitter: typeof import("@vscode/tree-sitter-wasm") = load("@vscode/tree-sitter-wasm");
const languages = new Map<string, Language>();
let started: Promise<void> | undefined;
/** One text at a time, as the parser's memory never shrinks. */
let parseQueue: Promise<unknown> = Promise.resolve();

async function languageOf({ name }: Grammar): Promise<Language> {
  started ??= treeSitter.Parser.init();
  await started;
  const file = load.resolve(`@vscode/tree-sitter-wasm/wasm/tree-sitter-${name}.wasm`);
  const language = languages.get(name) ?? (await treeSitter.Language.load(file));
  languages.set(name, language);
  return language;
}

async function parse(
  parser: Parser,
  source: string,
  deadline: number,
  signal: AbortSignal,
): Promise<Tree | null> {
  while (performance.now() < deadline) {
    const pauseAt = performance.now() + SLICE_MS;
    // A paused parser resumes where it stopped.
    const tree = parser.parse(source, null, { progressCallback: () => performance.now() > pauseAt });
    if (tree !== null) return tree;
    await yieldToEventLoop(undefined, { signal });
  }
  return null;
}

/** The node whose body is left out: the definition itself, or the function that it binds. */
function definedBy(node: Node, grammar: Grammar): Node | null {
  if (grammar.definitions.includes(node.type)) return node.isNamed ? node : null;
  const value = node.childForFieldName("value") ?? node.childForFieldName("right");
  return value !== null && FUNCTION_VALUES.includes(value.type) ? value : null;
}

function signatureEnd(defined: Node): number {
  let before = defined.childForFieldName("body")?.previousSibling;
  while (before?.isExtra) before = before.previousSibling;
  return (before ?? defined).endIndex;
}

function definitionAt(node: Node, defined: Node, depth: number, source: string): Definition {
  // Start at the line of the name, which skips annotations and includes words such as "export const".
  const name = node.childForFieldName("name") ?? node;
  const lineStart = name.startIndex - name.startPosition.column;
  const words = /^[\w\s]*$/.test(source.slice(lineStart, node.startIndex));
  const start = words ? lineStart : node.startIndex;
  const text = source.slice(start, Math.min(signatureEnd(defined), start + 10 * MAX_SIGNATURE_LENGTH));
  // Some, such as Go's types and Rust's macros, have no node for their body.
  const signature = defined.childForFieldName("body") === null ? text.replace(/\{\s*\n.*/s, "") : text;
  return {
    line: name.startPosition.row + 1,
    depth,
    signature: clip(oneLine(signature), MAX_SIGNATURE_LENGTH),
  };
}

async function find(source: string, grammar: Grammar, signal: AbortSignal): Promise<Definition[]> {
  signal.throwIfAborted();
  const language = await languageOf(grammar);
  const deadline = performance.now() + PARSE_MS;
  const parser = new treeSitter.Parser();
  let tree: Tree | null = null;
  try {
    tree = await parse(parser.setLanguage(language), source, deadline, signal);
    const nodes =
      tree?.rootNode.descendantsOfType([...grammar.definitions, ...(grammar.bindings ?? [])]) ?? [];
    const definitions: Definition[] = [];
    const enclosingEnds: number[] = [];
    for (const [index, node] of nodes.entries()) {
      if (performance.now() > deadline) return [];
      if (index % 500 === 499) await yieldToEventLoop(undefined, { signal });
      const defined = node && definedBy(node, grammar);
      if (node === null || defined === null) continue;
      while ((enclosingEnds.at(-1) ?? Number.POSITIVE_INFINITY) <= node.startIndex) enclosingEnds.pop();
      definitions.push(definitionAt(node, defined, enclosingEnds.length, source));
      enclosingEnds.push(node.endIndex);
    }
    return definitions;
  } finally {
    tree?.delete();
    parser.delete();
  }
}

/** In the order of the text, and none if finding them takes too long. */
export function definitionsIn(source: string, grammar: Grammar, signal: AbortSignal): Promise<Definition[]> {
  const found = parseQueue.then(() => find(source, grammar, signal));
  parseQueue = found.catch(() => {});
  return found;
}
