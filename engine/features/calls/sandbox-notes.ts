import type { Shell } from "../../adapters/process/shell.ts";
import type { WorkContext } from "../../core/tool.ts";

/** Runs `work` with an output that is watched, and then tells the model what the sandbox blocked. */
export async function withSandboxNotes<Result>(
  context: WorkContext & { shell: Pick<Shell, "watchDenials"> },
  work: (output: WorkContext["output"]) => Promise<Result>,
): Promise<Result> {
  const watch = context.shell.watchDenials();
  try {
    return await work((chunk) => {
      watch.see(chunk);
      return context.output(chunk);
    });
  } finally {
    for (const note of watch.end()) context.diagnostic(note);
  }
}
