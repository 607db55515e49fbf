import * as z from "zod";
import { specOf, type Tool, validated } from "./tool.ts";

const Input = z.object({ path: z.string().optional() });

export const listDirectory: Tool = {
  spec: specOf("list_directory", "List a directory, with types and sizes.", Input),
  traits: {
    name: "list_directory",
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
