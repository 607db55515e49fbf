import * as z from "zod";
import { NO_OWN_TRUNCATION } from "../../../model/output/truncation.ts";
import type { Shell } from "../../adapters/process/shell.ts";
import { specOf, type Tool, validated } from "../../core/tool.ts";
import { checkCodeHoldsNoMask } from "../calls/mask-guard.ts";
import { withSandboxNotes } from "../calls/sandbox-notes.ts";
import type { KernelHost } from "./host.ts";

const Input = z.object({ code: z.string() });

const DESCRIPTION =
  "Run a cell in a Python kernel. Names last across calls, even a rewind. Shows what is printed and the last " +
  "expression. Top-level await works; no stdin. A slow cell goes on as a job. Built in, blocking, no await " +
  "needed (overlap them with threads): bash(cmd, check=True, timeout=None) -> str with .exit_code, raises " +
  "BashError; fs.read(path) -> str, fs.write(path, text), fs.edit(path, old, new), fs.grep(regex, path) -> " +
  "[(path, line, text)], fs.glob(pattern, path), which raise FsError; display(image or figure). @remote on a " +
  "function with type hints offers it through dyn as remote/NAME. spawn(prompt, **as spawn_agent) -> child; " +
  "agents.collect(*children) -> list with .status, .answer.";

export interface PythonServices {
  readonly kernel: KernelHost;
  readonly shell: Pick<Shell, "watchDenials">;
}

export const python: Tool<PythonServices> = {
  spec: specOf("python", DESCRIPTION, Input),
  traits: {
    name: "python",
    replay: "unsafe",
    readOnly: false,
    detaches: true,
    truncation: NO_OWN_TRUNCATION,
    takesKernel: true,
  },
  killWaitMs: 1000,
  printsToTerminal: true,

  async run(input, context) {
    const { code } = await validated(Input, input);
    await checkCodeHoldsNoMask(code, context);
    await withSandboxNotes(context, (output) => context.kernel.runCell(code, { ...context, output }));
    return null;
  },
};
