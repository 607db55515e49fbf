import * as z from "zod";
import { counted } from "../../base/text.ts";
import { specOf, type Tool, validated } from "../../core/tool.ts";
import type { FileContext, FileServices } from "./context.ts";
import { shownName } from "./search/names.ts";
import type { Line } from "./search/output.ts";
import { page, type Results } from "./search/page.ts";
import { matchingFiles, matchingLines, type Query } from "./search/search.ts";

const MAX_ROWS = 500;

const Input = z.object({
  pattern: z.string().min(1),
  path: z.string().optional().describe("A folder or a file"),
  glob: z.string().optional().describe("Only these files, as in glob_files"),
  ignore_case: z.boolean().optional(),
  context: z.int().min(0).max(50).optional().describe("Lines to show around each match"),
  files_only: z.boolean().optional(),
});

const DESCRIPTION =
  "Search files with a ripgrep regular expression, giving path:line:text. Skips ignored and binary files.";

function noMatch({ pattern }: Query): string {
  const caveat = /[^\p{ASCII}]/u.test(pattern)
    ? " In text that is not Unicode, only ASCII can be matched."
    : "";
  return `No matches. Ignored and binary files are not searched.${caveat}`;
}

function cutAfter(noun: string): Results["cut"] {
  return (shown) => `[Cut after ${counted(shown, noun)}. Narrow the search with path, glob or pattern.]`;
}

function rowOf({ path, line, text, isMatch }: Line & { path: string }): string {
  // A lone CR would pass for the start of another row.
  const plain = text.replace(/[^\P{Cc}\t]/gu, (control) => JSON.stringify(control).slice(1, -1));
  return [shownName(path), line, plain].join(isMatch ? ":" : "-");
}

async function files(query: Query, context: FileContext): Promise<Results> {
  const { items, end } = await matchingFiles(query, context);
  return { rows: items.map(({ path }) => shownName(path)), end, none: noMatch(query), cut: cutAfter("file") };
}

async function lines(query: Query, linesAround: number, context: FileContext): Promise<Results> {
  const { items, end, binaryMatches } = await matchingLines({ ...query, linesAround }, context);
  // Masked here, since a colour escape inside a secret is spelled out in its row.
  const { hide } = context.secrets;
  const rows = items.map((item) => rowOf({ ...item, text: hide(item.text) }));
  if (binaryMatches)
    rows.push("[This binary file has a match that is not shown. Inspect it with a command.]");
  return { rows, end, none: noMatch(query), cut: cutAfter("line") };
}

export const grepFiles: Tool<FileServices> = {
  spec: specOf("grep_files", DESCRIPTION, Input),
  traits: {
    name: "grep_files",
    replay: "safe",
    readOnly: true,
    detaches: false,
    truncation: { bytes: null, lines: null, keep: "head" },
  },

  async run(input, context) {
    const given = await validated(Input, input);
    const { pattern, path, glob, ignore_case } = given;
    const query = { pattern, path: path || ".", glob, ignoreCase: ignore_case, most: MAX_ROWS };
    const results = given.files_only ? files(query, context) : lines(query, given.context ?? 0, context);
    context.output(page(await results, context.limits));
    return null;
  },
};
