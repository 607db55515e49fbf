import * as z from "zod";
import { specOf, type Tool, validated } from "./tool.ts";

const Input = z.object({ pattern: z.string().min(1), path: z.string().optional() });

export const grepFiles: Tool = {
  spec: specOf("grep_files", "Search the contents of files with a regular expression.", Input),
  traits: {
    name: "grep_files",
    replay: "safe",
    readOnly: true,
    detaches: false,
    truncation: { bytes: null, lines: null, keep: "head" },
  },

  async run(input) {
    await validated(Input, input);
    throw new Error("This tool is not available in this run. Use the others.");
  },
};
