import * as z from "zod";
import { NO_OWN_TRUNCATION } from "../../model/truncation.ts";
import { specOf, type Tool, validated } from "./tool.ts";

const Input = z.object({ code: z.string() });

export const python: Tool = {
  spec: specOf("python", "Run a cell in a Python kernel whose names last from call to call.", Input),
  traits: {
    name: "python",
    replay: "unsafe",
    readOnly: false,
    detaches: true,
    truncation: NO_OWN_TRUNCATION,
    takesKernel: true,
  },
  killWaitMs: 1000,

  async run(input, context) {
    const { code } = await validated(Input, input);
    await context.kernel.runCell(code, context);
    return null;
  },
};
