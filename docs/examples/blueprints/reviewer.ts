import { readFile } from "node:fs/promises";
import path from "node:path";
import { defineBlueprint, defineTool } from "lawful";
import { z } from "zod";

const styleGuide = defineTool({
  name: "style_guide",
  description: "Read the project's style guide.",
  input: z.object({}),
  replay: "safe",
  readOnly: true,
  execute: (_, { cwd }) => readFile(path.join(cwd, "STYLE.md"), "utf8"),
});

export const reviewer = defineBlueprint({
  name: "reviewer",
  description: "Holds files against the style guide. Pick it once a change is finished.",
  config: z.strictObject({
    maxFindings: z.int().min(1).max(20).default(5).describe("How many faults to report"),
  }),
  prompt: ({ maxFindings }) =>
    `You review code against the style guide. Report at most ${maxFindings} faults.`,
  tools: [styleGuide, "read_file", "grep_files"],
  model: "inherit",
  maxRounds: 15,
});
