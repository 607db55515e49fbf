import * as z from "zod";
import { counted } from "../../base/text.ts";
import { specOf, type Tool, validated } from "../../core/tool.ts";
import type { FileContext, FileServices } from "./context.ts";
import { displayName } from "./search/names.ts";
import type { MatchedLine } from "./search/output.ts";
import { formatResults, type SearchRows } from "./search/page.ts";
import { type GrepQuery, matchingFiles, matchingLines } from "./search/search.ts";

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

function noMatch({ pattern }: GrepQuery): string {
  const caveat = /[^\p{ASCII}]/u.test(pattern)
    ? " In text that is not Unicode, only ASCII can be matched."
    : "";
  return `No matches. Ignored and binary files are not searched.${caveat}`;
}

function truncationNote(noun: string): SearchRows["cut"] {
  return (shown) => `[Cut after ${counted(shown, noun)}. Narrow the search with path, glob or pattern.]`;
}

function rowOf({ path, line, text, isMatch }: MatchedLine & { path: string }): string {
  // A lone CR would pass for the start of another row.
  const plain = text.replace(/[^\P{Cc}\t]/gu, (control) => JSON.stringify(control).slice(1, -1));
  return [displayName(path), line, plain].join(isMatch ? ":" : "-");
}

async function searchForFiles(query: GrepQuery, context: FileContext): Promise<SearchRows> {
  const { items, end } = await matchingFiles(query, context);
  return {
    rows: items.map(({ path }) => displayName(path)),
    end,
    none: noMatch(query),
    cut: truncationNote("file"),
  };
}

async function searchForLines(
  query: GrepQuery,
  linesAround: number,
  context: FileContext,
): Promise<SearchRows> {
  const { items, end, binaryMatches } = await matchingLines({ ...query, linesAround }, context);
  // Mask before escaping: a colour code inside a secret would otherwise keep it from being recognised.
  const { hide } = context.secrets;
  const rows = items.map((item) => rowOf({ ...item, text: hide(item.text) }));
  if (binaryMatches)
    rows.push("[This binary file has a match that is not shown. Inspect it with a command.]");
  return { rows, end, none: noMatch(query), cut: truncationNote("line") };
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
    const args = await validated(Input, input);
    const { pattern, path, glob, ignore_case } = args;
    const query = { pattern, path: path || ".", glob, ignoreCase: ignore_case, limit: MAX_ROWS };
    const results = args.files_only
      ? searchForFiles(query, context)
      : searchForLines(query, args.context ?? 0, context);
    context.output(formatResults(await results, context.limits));
    return null;
  },
};
