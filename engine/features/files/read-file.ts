import * as z from "zod";
import { decodeText } from "../../base/decode.ts";
import { specOf, type Tool, validated } from "../../core/tool.ts";
import type { FileSeen } from "../../views/files-seen.ts";
import type { FileContext, FileServices } from "./context.ts";
import { existing, findFile, knownAs } from "./files.ts";
import { bytesIn, type FileBytes, withBytes } from "./read/bytes.ts";
import { headerLinesOf } from "./read/csv-header.ts";
import { describe } from "./read/describe.ts";
import { type Format, formatOf, formatWithoutLf, HEAD_BYTES, PLAIN } from "./read/format.ts";
import { DEFAULT_LINES, isArtifact, isNotebook, type Kind, kindOf } from "./read/kinds.ts";
import { Lines } from "./read/lines.ts";
import { outlined } from "./read/outline.ts";
import { pageOf } from "./read/page.ts";
import { type Survey, surveyOf } from "./read/survey.ts";

const MAX_NOTEBOOK_BYTES = 64 * 1024 * 1024;

const DESCRIPTION =
  "Read a file as numbered lines, a page at a time, or view an image. " +
  "A log is read from its end unless offset is given. A CSV's header is on every page. " +
  "Code that is left out is outlined.";

const Input = z.object({
  path: z.string().min(1),
  offset: z.int().min(0).optional().describe("Lines to skip"),
  limit: z.int().min(1).optional().describe(`Lines to read; ${DEFAULT_LINES}, or fewer for logs and data`),
  column: z.int().min(0).optional().describe("Bytes to skip in the first line, to go on in a long one"),
  raw: z.boolean().optional().describe("A notebook's JSON, not its cells"),
});

interface ReadDetails extends FileSeen {
  /** Null, like `lines_shown`, for a file that is not text. */
  total_lines: number | null;
  lines_shown: { start: number; end: number } | null;
  /** Whether the result names a way to read on. */
  truncated: boolean;
  content_type: Kind["type"] | "image" | "binary" | "notebook";
  size_bytes: number;
}

async function examine(
  file: string,
  bytes: FileBytes,
  { paths, signal }: FileContext,
): Promise<{ format: Format; survey: Survey }> {
  const head = bytes.slice(0, HEAD_BYTES);
  const isLog = kindOf(file).type === "log";
  const format = isArtifact(file, paths.home) ? PLAIN : formatOf(head, isLog);
  const survey = await surveyOf(bytes, (format.is === "text" ? format : PLAIN).lineEnd, signal);
  if (format.is !== "text" || survey.endsBefore.at(-1) !== 0) return { format, survey };

  const settled = formatWithoutLf(format, head, isLog);
  return {
    format: settled,
    survey: settled.endsAtCr ? await surveyOf(bytes, settled.lineEnd, signal) : survey,
  };
}

/** Null for a file that is not a notebook, which is then read as the text that it is. */
async function notebookLines(bytes: FileBytes, signal: AbortSignal): Promise<Lines | null> {
  if (bytes.size > MAX_NOTEBOOK_BYTES) return null;
  const { notebookText, parseNotebook } = await import("./read/notebook.ts");
  const notebook = parseNotebook(decodeText(bytes.slice(0, bytes.size)));
  if (notebook === null) return null;
  const shown = bytesIn(Buffer.from(notebookText(notebook)));
  return new Lines(shown, PLAIN, await surveyOf(shown, PLAIN.lineEnd, signal));
}

async function read(
  file: string,
  bytes: FileBytes,
  { offset, limit, column, raw }: z.infer<typeof Input>,
  context: FileContext,
): Promise<{ text: string; details: ReadDetails }> {
  const { signal, limits } = context;
  const kind = kindOf(file);
  const isLog = kind.type === "log";
  const { format, survey } = await examine(file, bytes, context);
  const seen = { file, content_hash: survey.hash, size_bytes: bytes.size };

  if (format.is !== "text") {
    const content_type = format.is === "image" ? "image" : "binary";
    return {
      text: await describe(format, bytes, survey.hash, context),
      details: { ...seen, total_lines: null, lines_shown: null, truncated: false, content_type },
    };
  }

  const cells = isNotebook(file) && !raw ? await notebookLines(bytes, signal) : null;
  const lines = cells ?? new Lines(bytes, format, survey);
  const order = {
    lines,
    size: bytes.size,
    hash: survey.hash,
    offset: offset ?? (isLog && !column ? null : 0),
    limit: limit ?? kind.lines,
    column: column ?? 0,
    headerLines: kind.type === "csv" ? headerLinesOf(lines) : 0,
    signal,
  };
  const plain = await pageOf(order, limits);
  const { page, outline } =
    kind.type === "source" ? await outlined(file, order, plain, limits) : { page: plain, outline: "" };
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
    const asked = await validated(Input, input);
    const found = existing(asked.path, await findFile("read", asked.path, context), context);
    const file = knownAs(found);
    const { text, details } = await withBytes(found, asked.path, (bytes) =>
      read(file, bytes, asked, context),
    );
    context.output(text);
    context.details(details);
    return null;
  },
};
