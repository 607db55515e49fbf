import * as z from "zod";
import { decodeText } from "../../base/decode.ts";
import { specOf, type Tool, validated } from "../../core/tool.ts";
import type { FileSeen } from "../../views/files-seen.ts";
import type { FileContext, FileServices } from "./context.ts";
import { type FileBytes, fromBuffer, withFileBytes } from "./read/bytes.ts";
import { headerLinesOf } from "./read/csv-header.ts";
import { describeNonText } from "./read/describe.ts";
import {
  detectFileFormat,
  FORMAT_HEAD_BYTES,
  type Format,
  formatWithoutLf,
  PLAIN_TEXT,
} from "./read/format.ts";
import { DEFAULT_LINES, type FileKind, fileKindOf, isArtifact, isNotebook } from "./read/kinds.ts";
import { Lines } from "./read/lines.ts";
import { addOutline } from "./read/outline.ts";
import { buildPage } from "./read/page.ts";
import { type FileScan, scanFile } from "./read/scan.ts";
import { canonicalPath, requireExisting, resolveFile } from "./resolve.ts";

const MAX_NOTEBOOK_BYTES = 64 * 1024 * 1024;

const DESCRIPTION =
  "Read a file as numbered lines, a page at a time, or view an image. " +
  "A log is read from its end unless offset is given. A CSV's header is on every page. " +
  "Code that is left out is outlined.";

const Input = z.object({
  path: z.string().min(1),
  offset: z.int().min(0).optional().describe("Lines to skip"),
  limit: z.int().min(1).optional().describe(`Lines to read; ${DEFAULT_LINES}, or fewer for logs and data`),
  column: z.int().min(0).optional().describe("Bytes to skip in the first line, to continue a long one"),
  raw: z.boolean().optional().describe("A notebook's JSON, not its cells"),
});

interface ReadDetails extends FileSeen {
  /** Null, like `lines_shown`, for a file that is not text. */
  total_lines: number | null;
  lines_shown: { start: number; end: number } | null;
  /** Whether the result tells the model how to read more. */
  truncated: boolean;
  content_type: FileKind["type"] | "image" | "binary" | "notebook";
  size_bytes: number;
}

async function detectFormat(
  file: string,
  bytes: FileBytes,
  { paths, signal }: FileContext,
): Promise<{ format: Format; scan: FileScan }> {
  const head = bytes.slice(0, FORMAT_HEAD_BYTES);
  const isLog = fileKindOf(file).type === "log";
  const format = isArtifact(file, paths.home) ? PLAIN_TEXT : detectFileFormat(head, isLog);
  const scan = await scanFile(bytes, (format.is === "text" ? format : PLAIN_TEXT).lineEnd, signal);
  if (format.is !== "text" || scan.endsBefore.at(-1) !== 0) return { format, scan };

  const finalFormat = formatWithoutLf(format, head, isLog);
  return {
    format: finalFormat,
    scan: finalFormat.endsAtCr ? await scanFile(bytes, finalFormat.lineEnd, signal) : scan,
  };
}

/** Null if the file is not a valid notebook. It is then read as plain text. */
async function notebookLines(bytes: FileBytes, signal: AbortSignal): Promise<Lines | null> {
  if (bytes.size > MAX_NOTEBOOK_BYTES) return null;
  const { notebookText, parseNotebook } = await import("./read/notebook.ts");
  const notebook = parseNotebook(decodeText(bytes.slice(0, bytes.size)));
  if (notebook === null) return null;
  const shown = fromBuffer(Buffer.from(notebookText(notebook)));
  return new Lines(shown, PLAIN_TEXT, await scanFile(shown, PLAIN_TEXT.lineEnd, signal));
}

async function read(
  file: string,
  bytes: FileBytes,
  { offset, limit, column, raw }: z.infer<typeof Input>,
  context: FileContext,
): Promise<{ text: string; details: ReadDetails }> {
  const { signal, limits } = context;
  const kind = fileKindOf(file);
  const isLog = kind.type === "log";
  const { format, scan } = await detectFormat(file, bytes, context);
  const seen = { file, content_hash: scan.hash, size_bytes: bytes.size };

  if (format.is !== "text") {
    const content_type = format.is === "image" ? "image" : "binary";
    return {
      text: await describeNonText(format, bytes, scan.hash, context),
      details: { ...seen, total_lines: null, lines_shown: null, truncated: false, content_type },
    };
  }

  const cells = isNotebook(file) && !raw ? await notebookLines(bytes, signal) : null;
  const lines = cells ?? new Lines(bytes, format, scan);
  const request = {
    lines,
    size: bytes.size,
    hash: scan.hash,
    offset: offset ?? (isLog && !column ? null : 0),
    limit: limit ?? kind.lines,
    column: column ?? 0,
    headerLines: kind.type === "csv" ? headerLinesOf(lines) : 0,
    signal,
  };
  const firstPage = await buildPage(request, limits);
  const { page, outline } =
    kind.type === "source"
      ? await addOutline(file, request, firstPage, limits)
      : { page: firstPage, outline: "" };
  const { total, shown, next } = page.facts;
  const content_type = cells ? "notebook" : kind.type;
  const truncated = next !== null || page.endsInLine;
  return {
    text: page.body + outline + page.footer,
    details: { ...seen, total_lines: total, lines_shown: shown, truncated, content_type },
  };
}

export const readFile: Tool<FileServices> = {
  spec: specOf("read_file", DESCRIPTION, Input),
  traits: {
    name: "read_file",
    replay: "safe",
    readOnly: true,
    detaches: false,
    truncation: { bytes: null, lines: null, keep: "head" },
  },

  async run(input, context) {
    const args = await validated(Input, input);
    const found = requireExisting(args.path, await resolveFile("read", args.path, context), context);
    const file = canonicalPath(found);
    const { text, details } = await withFileBytes(found, args.path, (bytes) =>
      read(file, bytes, args, context),
    );
    context.output(text);
    context.details(details);
    return null;
  },
};
