import * as z from "zod";
import { specOf, type Tool, validated } from "./tool.ts";

const Input = z.object({
  name: z.string().optional(),
  arguments: z.record(z.string(), z.unknown()).optional(),
});

export const dyn: Tool = {
  spec: specOf("dyn", "List further tools, or call one.", Input),
  traits: {
    name: "dyn",
    replay: "unsafe",
    readOnly: false,
    detaches: true,
    truncation: { bytes: null, lines: null, keep: "head" },
  },

  async run(input) {
    await validated(Input, input);
    throw new Error("This tool is not available in this run. Use the others.");
  },
};
