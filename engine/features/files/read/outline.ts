// A page of source code, with an outline of the lines that it leaves out.
import { counted } from "../../../base/text.ts";
import { SMALL_FILE_BYTES } from "./bytes.ts";
import type { Definition } from "./definitions.ts";
import type { PageFacts } from "./footer.ts";
import { grammarOf } from "./grammars.ts";
import { buildPage, type Page, type PageRequest, type PageSpace } from "./page.ts";

const MAX_OUTLINE: PageSpace = { bytes: 8192, lines: 200 };
const MAX_SOURCE_LINES = 50_000;
/** The largest share of the output window that a full page gives up for an outline. */
const MAX_WINDOW_SHARE = 1 / 5;
const MAX_INDENT = 4;

async function definitionsOf(file: string, { lines, size, signal }: PageRequest): Promise<Definition[]> {
  const grammar = grammarOf(file);
  if (grammar === undefined || size > SMALL_FILE_BYTES || lines.total > MAX_SOURCE_LINES) return [];
  try {
    const { definitionsIn } = await import("./definitions.ts");
    const source = Array.from({ length: lines.total }, (_, index) => `${lines.piece(index + 1).text}\n`);
    return await definitionsIn(source.join(""), grammar, signal);
  } catch {
    // The page is worth having without its outline.
    signal.throwIfAborted();
    return [];
  }
}

function entryOf({ line, depth, signature }: Definition): string {
  return `L${line}: ${"  ".repeat(Math.min(depth, MAX_INDENT))}${signature}\n`;
}

/** Where not all fit, outer definitions come before inner ones, and near ones before far ones. */
function outlineOf(definitions: Definition[], { shown, total }: PageFacts, space: PageSpace): string {
  if (shown === null) return "";
  const distance = ({ line }: Definition) => Math.max(shown.start - line, line - shown.end);
  const unseen = definitions.filter((definition) => distance(definition) > 0);
  const ranges = [
    shown.start > 1 && `1-${shown.start - 1}`,
    shown.end < total && `${shown.end + 1}-${total}`,
  ];
  const heading = (listed: number) => {
    const part = listed < unseen.length ? `, ${listed} of ${counted(unseen.length, "definition")}` : "";
    return `--- Outline of lines ${ranges.filter(Boolean).join(" and ")} (not shown)${part} ---\n`;
  };

  const listed = new Set<Definition>();
  let bytesLeft = Math.min(space.bytes, MAX_OUTLINE.bytes) - heading(unseen.length - 1).length;
  const maxEntries = Math.min(space.lines, MAX_OUTLINE.lines) - 1;
  const byPriority = unseen.toSorted(
    (one, other) => one.depth - other.depth || distance(one) - distance(other),
  );
  for (const definition of byPriority) {
    bytesLeft -= Buffer.byteLength(entryOf(definition));
    if (bytesLeft < 0 || listed.size >= maxEntries) break;
    listed.add(definition);
  }
  const entries = unseen.filter((definition) => listed.has(definition)).map(entryOf);
  return entries.length === 0 ? "" : heading(entries.length) + entries.join("");
}

/** A page that holds all that was asked for stays whole, and the outline gets what room is left. */
export async function addOutline(
  file: string,
  request: PageRequest,
  page: Page,
  space: PageSpace,
): Promise<{ page: Page; outline: string }> {
  const { shown, total } = page.facts;
  if (shown === null || shown.end - shown.start + 1 === total) return { page, outline: "" };
  const definitions = await definitionsOf(file, request);
  if (!page.isFull) return { page, outline: outlineOf(definitions, page.facts, page.spare) };

  const share = {
    bytes: Math.min(Math.floor(space.bytes * MAX_WINDOW_SHARE), MAX_OUTLINE.bytes),
    lines: Math.min(Math.floor(space.lines * MAX_WINDOW_SHARE), MAX_OUTLINE.lines),
  };
  if (outlineOf(definitions, page.facts, share) === "") return { page, outline: "" };
  const shorter = await buildPage(request, {
    bytes: space.bytes - share.bytes,
    lines: space.lines - share.lines,
  });
  // Drop the outline rather than cut a line in two or lose the hash.
  if ((shorter.endsInLine && !page.endsInLine) || !shorter.footer.includes(request.hash))
    return { page, outline: "" };
  return { page: shorter, outline: outlineOf(definitions, shorter.facts, share) };
}
