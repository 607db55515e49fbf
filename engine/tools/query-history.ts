import * as z from "zod";
import { specOf, type Tool, validated } from "./tool.ts";

const Input = z.object({ query: z.string().min(1) });

export const queryHistory: Tool = {
  spec: specOf(
    "query_history",
    "Search all of this conversation, including what was left out to save room.",
    Input,
  ),
  traits: {
    name: "query_history",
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
