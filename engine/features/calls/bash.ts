import * as z from "zod";
import { NO_OWN_TRUNCATION } from "../../../model/output/truncation.ts";
import type { CommandEnd } from "../../adapters/process/command.ts";
import type { Shell } from "../../adapters/process/shell.ts";
import { directoryProblem } from "../../base/directory.ts";
import { clip, oneLine } from "../../base/text.ts";
import { specOf, type Tool, validated } from "../../core/tool.ts";
import { checkCodeHoldsNoMask } from "./mask-guard.ts";
import { withSandboxNotes } from "./sandbox-notes.ts";

const MODE_BYTES = { silent: 200, concise: 2048, normal: 8192, verbose: 16_384 };
const LEFTOVERS_NAMED = 5;

const Input = z.object({
  command: z.string().refine((command) => !command.includes("\0"), "cannot hold a NUL character"),
  output: z
    .enum(["silent", "concise", "normal", "verbose"])
    .optional()
    .describe("Show at most 200 B, 2, 8 or 16 KiB of the output"),
});

const DESCRIPTION =
  "Run a bash command in the working directory, with stdout and stderr together. Each call is a new shell " +
  "with no terminal and no stdin. A slow command goes on as a job, and you are told when it ends.";

function describeLeftovers(leftovers: CommandEnd["leftovers"], hide: (text: string) => string): string {
  const named = leftovers
    .slice(0, LEFTOVERS_NAMED)
    .map(({ pid, commandLine }) => `pid ${pid} (${clip(oneLine(hide(commandLine)), 80)})`);
  if (leftovers.length > named.length) named.push(`${leftovers.length - named.length} more`);
  return `Still running in the background, until the session closes: ${named.join(", ")}. Further output is discarded, unless it goes to a file.`;
}

export interface ShellServices {
  readonly shell: Shell;
  /** The names of the user's credentials that commands do not get. */
  readonly withheldVariables: readonly string[];
}

export const bash: Tool<ShellServices> = {
  spec: specOf("bash", DESCRIPTION, Input),
  traits: { name: "bash", replay: "unsafe", readOnly: false, detaches: true, truncation: NO_OWN_TRUNCATION },
  killWaitMs: 1000,
  printsToTerminal: true,

  intent(input) {
    const mode = Input.safeParse(input).data?.output;
    return mode ? { kind: "run", narrowTo: MODE_BYTES[mode] } : null;
  },

  command: (input) => input.command,

  async run(input, context) {
    const { command } = await validated(Input, input);
    const problem = directoryProblem(context.cwd);
    if (problem !== null) throw new Error(`Nothing was run: ${problem}.`);
    await checkCodeHoldsNoMask(command, context);

    const { signal: stop, force } = context;
    const end = await withSandboxNotes(context, (onOutput) =>
      context.shell.run({ text: command, onOutput, stop, force }, context.callId),
    );
    if (end.leftovers.length > 0) context.diagnostic(describeLeftovers(end.leftovers, context.secrets.hide));
    if (end.signal !== null) throw new Error(`The command was killed by ${end.signal}.`);
    if (stop.aborted) throw new Error("The command was stopped.");
    const missed = context.withheldVariables.filter((name) => command.includes(name));
    if (end.code !== 0 && missed.length > 0)
      context.diagnostic(
        `Withheld from commands: ${missed.join(", ")}. Only the user can pass a credential, with the passEnv setting.`,
      );
    return end.code;
  },
};
