// Diffs as the page stores them: the hunks of a unified diff, as one text.
import { structuredPatch } from "diff";

/** A longer comparison takes too long, and is shown as all old lines and then all new ones. */
const MAX_EDITS = 500;

/** The arguments that a patch shows. */
export const PATCH_ARGUMENTS = ["old_text", "new_text", "content"];

function linesOf(text: string): string[] {
  return text === "" ? [] : text.replace(/\n$/, "").split("\n");
}

/** The arguments do not say where in the file the text is, so the hunks have no numbers. */
function editPatch(oldText: string, newText: string): string {
  const options = { context: 3, maxEditLength: MAX_EDITS };
  const ending = oldText.endsWith("\n") && newText.endsWith("\n") ? "" : "\n";
  const [before, after] = [oldText + ending, newText && newText + ending];
  const hunks = structuredPatch("", "", before, after, "", "", options)?.hunks ?? [
    { lines: [...linesOf(before).map((line) => `-${line}`), ...linesOf(after).map((line) => `+${line}`)] },
  ];
  return hunks.flatMap(({ lines }) => ["@@", ...lines]).join("\n");
}

/** What a call of a file tool asks for, or null for any other call. */
export function patchAskedBy(tool: string, input: Record<string, unknown>): string | null {
  const { old_text, new_text, content } = input;
  if (tool === "edit_file" && typeof old_text === "string" && typeof new_text === "string")
    return old_text === new_text ? null : editPatch(old_text, new_text);
  if (tool !== "write_file" || typeof content !== "string" || content === "") return null;
  const lines = linesOf(content);
  return [`@@ -0,0 +1,${lines.length} @@`, ...lines.map((line) => `+${line}`)].join("\n");
}

export function countLines(patch: string): { added: number; removed: number } {
  const lines = patch.split("\n");
  const starting = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length;
  return { added: starting("+"), removed: starting("-") };
}
