import { readFile } from "node:fs/promises";
import path from "node:path";
import { defineTool } from "lawful";
import { z } from "zod";

export const countWords = defineTool({
  name: "count_words",
  description: "Count the words in a file.",
  input: z.object({ file: z.string() }),
  replay: "safe",
  readOnly: true,
  async execute({ file }, { cwd, signal }) {
    const text = await readFile(path.resolve(cwd, file), { encoding: "utf8", signal });
    return `${text.match(/\S+/g)?.length ?? 0} words`;
  },
});
