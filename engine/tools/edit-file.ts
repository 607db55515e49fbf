import { hash } from "node:crypto";
import * as fs from "node:fs/promises";
import * as z from "zod";
import { NO_OWN_TRUNCATION } from "../../model/truncation.ts";
import { counted, encodingOf } from "../text.ts";
import { existing, findFile, reportChange } from "./files.ts";
import { specOf, type Tool, validated } from "./tool.ts";

const MAX_FILE_BYTES = 64 * 1024 * 1024;

const Input = z.object({
  path: z.string().min(1),
  old_text: z.string().min(1).describe("The exact text to replace, without line numbers"),
  new_text: z.string(),
  replace_all: z.boolean().optional().describe("Replace every match, rather than require exactly one"),
});

/** One character for each byte, so that whatever is not matched is written back as it was. */
function asBytes(text: string): string {
  return Buffer.from(text).toString("latin1");
}

function withCrlf(text: string): string {
  return text.replace(/\r?\n/g, "\r\n");
}

export const editFile: Tool = {
  spec: specOf("edit_file", "Replace text in a file, leaving the rest as it is.", Input),
  traits: {
    name: "edit_file",
    replay: "unsafe",
    readOnly: false,
    detaches: false,
    truncation: NO_OWN_TRUNCATION,
  },

  async run(input, context) {
    const { path, old_text, new_text, replace_all } = await validated(Input, input);
    const file = existing(path, findFile("write", path, context), context);
    if (file.stats.size > MAX_FILE_BYTES) throw new Error(`${path} is over 64 MiB. Edit it with a command.`);
    const bytes = await fs.readFile(file.real);
    if (encodingOf(bytes) !== "utf-8") throw new Error(`${path} is UTF-16. Edit it with a command.`);

    const content = bytes.toString("latin1");
    // read_file shows no CR, so the model writes none.
    const usesCrlf = content.includes("\r\n") && !/(?<!\r)\n/.test(content);
    const encode = (text: string): string => asBytes(usesCrlf ? withCrlf(text) : text);
    const sought = encode(old_text);
    const pieces = content.split(sought);
    const matches = pieces.length - 1;
    if (matches === 0)
      throw new Error(`old_text is not in ${path}. Read the file again and copy the text exactly.`);
    // Matches that overlap count as one piece, and are as ambiguous as any others.
    if (!replace_all && content.indexOf(sought) !== content.lastIndexOf(sought)) {
      const times = matches > 1 ? `${matches} times` : "more than once";
      throw new Error(`old_text is in ${path} ${times}. Add the lines around it, or set replace_all.`);
    }

    const edited = Buffer.from(pieces.join(encode(new_text)), "latin1");
    await fs.writeFile(file.real, edited);
    reportChange(file, `sha256:${hash("sha256", edited)}`, context);
    context.output(`Made ${counted(matches, "replacement")} in ${path}.`);
    return null;
  },
};
