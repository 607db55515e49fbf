import * as z from "zod";
import { specOf, type Tool, validated } from "./tool.ts";

const Input = z.object({ pattern: z.string().min(1), path: z.string().optional() });

export const globFiles: Tool = {
  spec: specOf("glob_files", "Find files by a glob.", Input),
  traits: {
    name: "glob_files",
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
