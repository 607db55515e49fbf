import * as z from "zod";
import { specOf, type Tool, validated } from "./tool.ts";

const Input = z.object({ url: z.string().min(1) });

export const webFetch: Tool = {
  spec: specOf("web_fetch", "Fetch a public URL. HTML comes as Markdown.", Input),
  traits: {
    name: "web_fetch",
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
