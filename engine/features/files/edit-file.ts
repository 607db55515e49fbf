import { match } from "ts-pattern";
import * as z from "zod";
import { NO_OWN_TRUNCATION } from "../../../model/output/truncation.ts";
import { counted } from "../../base/text.ts";
import { specOf, type Tool, validated } from "../../core/tool.ts";
import type { FileServices } from "./context.ts";
import { applyEdit, type FailedEdit } from "./edit/change.ts";
import type { NearMiss } from "./edit/near-miss.ts";
import { reportChange } from "./resolve.ts";

const Input = z.object({
  path: z.string().min(1),
  old_text: z.string().describe("The exact text to replace, without line numbers"),
  new_text: z.string(),
  expected_hash: z
    .string()
    .refine((hash) => /^(sha256:)?[0-9a-f]{64}$/i.test(hash), "must be a whole SHA-256 hash, or be left out")
    .optional()
    .describe("By default, the hash from your last read, write or edit of the file"),
  replace_all: z.boolean().optional().describe("Replace every match, rather than require exactly one"),
});

const DESCRIPTION =
  "Replace text in a file, keeping its encoding and line ends. Refused if the file changed since you saw it.";

const CAUSES: Record<NearMiss["cause"], string> = {
  line_numbers: ' Leave out the "N|" before each line, which is not part of the file.',
  whitespace: " It differs only in whitespace.",
  normalization:
    " It differs in Unicode normalization: an accent is composed with its letter in one, and decomposed in the other. " +
    "Combining marks are shown below as JSON escapes.",
  unknown: "",
};

function withEscapedMarks(text: string): string {
  const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(/\p{M}+/gu, (marks) => marks.split("").map(escaped).join(""));
}

function describeNearMiss({ cause, lines }: NearMiss): string {
  if (lines.length === 0) return `${CAUSES[cause]} Read the file again and copy the text exactly.`;
  const numbered = lines.map(({ number, text }) => `${number}|${text}`).join("\n");
  const shown = cause === "normalization" ? withEscapedMarks(numbered) : numbered;
  return `${CAUSES[cause]} Copy the text exactly. The nearest lines are:\n${shown}`;
}

function describeFailure(path: string, failure: FailedEdit): string {
  return match(failure)
    .with({ kind: "empty_file" }, () => `${path} is empty. Fill it with write_file.`)
    .with(
      { kind: "no_change" },
      () => "old_text and new_text are the same, line ends apart. To change line ends, use a command.",
    )
    .with({ kind: "no_match" }, ({ near }) => `old_text is not in ${path}.${describeNearMiss(near)}`)
    .with({ kind: "ambiguous" }, ({ count, more, lines }) => {
      const times = `${more ? "over " : ""}${count} times`;
      const places = `first at ${lines.length === 1 ? "line" : "lines"} ${lines.join(", ")}`;
      return `old_text is in ${path} ${times}, ${places}. Add the lines around it, or set replace_all.`;
    })
    .with({ kind: "ambiguous_cells" }, ({ count, cells }) => {
      const places = `first in ${cells.length === 1 ? "cell" : "cells"} ${cells.join(", ")}`;
      return `old_text is in ${path} ${count} times, ${places}. Add the lines around it, or set replace_all.`;
    })
    .exhaustive();
}

export const editFile: Tool<FileServices> = {
  spec: specOf("edit_file", DESCRIPTION, Input),
  traits: {
    name: "edit_file",
    replay: "unsafe",
    readOnly: false,
    detaches: false,
    truncation: NO_OWN_TRUNCATION,
  },

  async run(input, context) {
    const { path, old_text, new_text, expected_hash, replace_all } = await validated(Input, input);
    const outcome = await applyEdit(
      { path, oldText: old_text, newText: new_text, expectedHash: expected_hash, replaceAll: replace_all },
      context,
    );
    if (outcome.kind !== "edited") throw new Error(`Nothing was changed: ${describeFailure(path, outcome)}`);

    const { file, hash, replacements, location } = outcome;
    reportChange(file, hash, context);
    context.output(
      `Made ${counted(replacements, "replacement")} in ${path}, from ${location}. Hash: ${hash}`,
    );
    return null;
  },
};
