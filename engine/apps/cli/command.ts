// Runs the command line to its exit code.

import { Console } from "node:console";
import { isatty } from "node:tty";
import { CommanderError } from "commander";
import { codeOf, type ErrorCode, LawfulError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { flushed, printStderr } from "./output.ts";
import { createProgram } from "./program.ts";

const EXIT_CODES: Record<ErrorCode, number> = {
  bad_input: 2,
  conflict: 1,
  audit_failed: 1,
  journal_unreadable: 2,
  journal_unwritable: 1,
  session_closed: 1,
  session_owned: 4,
};

function exitCodeFor(error: unknown): number {
  // Commander has printed its help or the version.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  if (error instanceof LawfulError) {
    printStderr(`lawful: ${oneLine(error.message)}`);
    return EXIT_CODES[error.code];
  }
  printStderr(
    `lawful: internal error; the journal is intact. ${error instanceof Error ? error.stack : error}`,
  );
  return 1;
}

/** Node resets nohup's SIG_IGN at startup, so the only remaining sign of nohup is that no terminal is attached. */
function ignoreHangUpWithoutTerminal(): void {
  if (![0, 1, 2].some((descriptor) => isatty(descriptor))) process.on("SIGHUP", () => {});
}

export async function runCommandLine(): Promise<number> {
  ignoreHangUpWithoutTerminal();
  // A failed write must not end a run. A reader that goes away, as `head` does, is no failure at all.
  let lostOutput: Error | undefined;
  process.stderr.on("error", () => {});
  process.stdout.on("error", (error: Error) => {
    if (codeOf(error) !== "EPIPE") lostOutput ??= error;
  });

  // What a user's tool logs must not land among the JSON lines or in the answer.
  Object.assign(console, new Console(process.stderr));

  let exitCode = 0;
  try {
    await createProgram((code) => {
      exitCode = code;
    }).parseAsync();
  } catch (error) {
    exitCode = exitCodeFor(error);
  }
  await flushed(process.stdout);
  if (lostOutput !== undefined) {
    printStderr(
      `lawful: cannot write to stdout (${lostOutput.message}); send it elsewhere and use "lawful show"`,
    );
    exitCode ||= 1;
  }
  await flushed(process.stderr);
  return exitCode;
}
