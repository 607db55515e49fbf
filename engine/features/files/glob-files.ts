import * as z from "zod";
import { counted } from "../../base/text.ts";
import { specOf, type Tool, validated } from "../../core/tool.ts";
import type { FileServices } from "./context.ts";
import { displayName } from "./search/names.ts";
import { formatResults } from "./search/page.ts";
import { findFiles } from "./search/search.ts";

const MAX_FILES = 1000;
const NO_MATCH = "No files match. Folders, links and ignored files are not listed.";

const Input = z.object({
  pattern: z.string().min(1),
  path: z.string().optional().describe("The folder that the pattern starts from"),
});

const DESCRIPTION =
  "Find files by a glob, such as src/**/*.{ts,js}. One with no slash matches names at any depth; a leading ! " +
  "excludes. Skips ignored files.";

function truncationNote(shown: number): string {
  return `[Cut after ${counted(shown, "file")}. Narrow the search with path or pattern.]`;
}

export const globFiles: Tool<FileServices> = {
  spec: specOf("glob_files", DESCRIPTION, Input),
  traits: {
    name: "glob_files",
    replay: "safe",
    readOnly: true,
    detaches: false,
    truncation: { bytes: null, lines: null, keep: "head" },
  },

  async run(input, context) {
    const { pattern, path } = await validated(Input, input);
    const { items, end } = await findFiles({ path: path || ".", glob: pattern, limit: MAX_FILES }, context);
    const rows = items.map((item) => displayName(item.path));
    context.output(formatResults({ rows, end, none: NO_MATCH, cut: truncationNote }, context.limits));
    return null;
  },
};
