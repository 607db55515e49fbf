import * as z from "zod";
import { specOf, type Tool, validated } from "./tool.ts";

const Input = z.object({});

export const checkBudget: Tool = {
  spec: specOf("check_budget", "See what is left of the budgets over this session.", Input),
  traits: {
    name: "check_budget",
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
