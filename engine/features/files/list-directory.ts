import * as z from "zod";
import { specOf, type Tool, validated } from "../../core/tool.ts";
import type { FileServices } from "./context.ts";
import { type FolderEntry, listFolder } from "./search/list.ts";
import { displayName } from "./search/names.ts";
import { formatResults } from "./search/page.ts";

const MAX_ENTRIES = 1000;

const Input = z.object({ path: z.string().optional() });

const DESCRIPTION = "List one directory, hidden and ignored entries too, with types and sizes in bytes.";

function rowOf(entry: FolderEntry): string {
  const name = displayName(entry.name);
  if (entry.type === "file") return `file ${entry.bytes} ${name}`;
  if (entry.type === "link") return `link ${name} -> ${displayName(entry.target)}`;
  return `${entry.type} ${name}`;
}

export const listDirectory: Tool<FileServices> = {
  spec: specOf("list_directory", DESCRIPTION, Input),
  traits: {
    name: "list_directory",
    replay: "safe",
    readOnly: true,
    detaches: false,
    truncation: { bytes: null, lines: null, keep: "head" },
  },

  async run(input, context) {
    const { path } = await validated(Input, input);
    const { entries, total, isTotalExact } = await listFolder(path || ".", MAX_ENTRIES, context);
    const cut = (shown: number): string =>
      `[Cut after ${shown} of ${isTotalExact ? "" : "at least "}${total} entries. Find others with glob_files.]`;
    const end = total > entries.length ? "full" : "complete";
    context.output(
      formatResults({ rows: entries.map(rowOf), end, none: "The directory is empty.", cut }, context.limits),
    );
    return null;
  },
};
