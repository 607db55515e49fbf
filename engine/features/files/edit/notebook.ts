// Edits in a Jupyter notebook, whose cells read_file shows as plain text and the file stores as JSON strings.
import { findNodeAtLocation, getNodeValue, type Node, parseTree } from "jsonc-parser";
import { matchVerdict } from "../../../../model/workspace/edit.ts";
import { notebookText, parseNotebook } from "../read/notebook.ts";
import { findMatches } from "./matches.ts";

/** The end of a stored line of source. Text that holds it was copied from the JSON. */
const STORED_LINE_END = /\\n",\n\s*"/;

interface CellEdit {
  /** Null if one match was asked for and there are several. */
  json: string | null;
  /** The cell of each match, from 1. */
  cells: number[];
}

interface CellEditOptions {
  replaceAll: boolean;
  /** Throws if that many replacements are too many. */
  checkSize(count: number, replacement: string): void;
}

/** `source` in the layout of the value that it replaces. */
function serializeSource(source: string, node: Node, json: string): string {
  if (node.type === "string") return JSON.stringify(source);
  const [, opening = "", closing = ""] =
    /^\[(\s*).*"(\s*)\]$/s.exec(json.slice(node.offset, node.offset + node.length)) ?? [];
  const lines = source.match(/[^\n]*\n|[^\n]+/g)?.map((line) => JSON.stringify(line));
  return lines === undefined ? "[]" : `[${opening}${lines.join(`,${opening}`)}${closing}]`;
}

/** Replaces every match in the cells' sources, and leaves the rest of the JSON as it is. Null if there is none. */
export function editCells(
  json: string,
  needle: string,
  replacement: string,
  { replaceAll, checkSize }: CellEditOptions,
): CellEdit | null {
  if (parseNotebook(json) === null || STORED_LINE_END.test(replacement)) return null;
  const root = parseTree(json);
  const pieces: string[] = [];
  const cells: number[] = [];
  let copiedTo = 0;
  for (const [index, cell] of ((root && findNodeAtLocation(root, ["cells"]))?.children ?? []).entries()) {
    const node = findNodeAtLocation(cell, ["source"]);
    const source = [node && getNodeValue(node)].flat().join("").replaceAll("\r\n", "\n");
    const starts = findMatches(source, needle, { limit: Number.POSITIVE_INFINITY, overlapping: !replaceAll });
    if (node === undefined || starts.length === 0) continue;
    for (const _ of starts) cells.push(index + 1);
    if (matchVerdict(cells.length, replaceAll) !== "apply") continue;
    checkSize(cells.length, replacement);
    const ends = [0, ...starts.map((start) => start + needle.length)];
    const edited = ends.map((end, at) => source.slice(end, starts[at])).join(replacement);
    pieces.push(json.slice(copiedTo, node.offset), serializeSource(edited, node, json));
    copiedTo = node.offset + node.length;
  }
  const verdict = matchVerdict(cells.length, replaceAll);
  if (verdict === "no_match") return null;
  return { json: verdict === "apply" ? pieces.join("") + json.slice(copiedTo) : null, cells };
}

/** The lines that read_file shows of this file. */
export function displayedText(json: string): string {
  const notebook = parseNotebook(json);
  return notebook === null ? json : notebookText(notebook);
}

/** What read_file shows of a notebook is not its content, and writing that back would destroy it. */
export function checkStaysNotebook(name: string, before: string, after: string): void {
  if (parseNotebook(before) === null || parseNotebook(after) !== null) return;
  throw new Error(
    `Nothing was changed: ${name} would no longer be a valid notebook. Change a cell's source with edit_file, ` +
      "or read the JSON with raw and write valid JSON.",
  );
}
