#!/usr/bin/env node
import { CommanderError } from "commander";
import { type ErrorCode, LawfulError } from "../errors.ts";
import { oneLine } from "../text.ts";
import { flushed, printAside } from "./output.ts";
import { createProgram } from "./program.ts";

const EXIT_CODES: Record<ErrorCode, number> = {
  bad_input: 2,
  journal_unreadable: 2,
  journal_unwritable: 1,
  session_closed: 1,
  session_owned: 4,
};

function exitCodeAfter(error: unknown): number {
  // Commander has printed its help or the version.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  if (error instanceof LawfulError) {
    printAside(`lawful: ${oneLine(error.message)}`);
    return EXIT_CODES[error.code];
  }
  printAside(
    `lawful: internal error; the journal is intact. ${error instanceof Error ? error.stack : error}`,
  );
  return 1;
}

// A reader that goes away, as `head` does, must not end a run.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

let exitCode = 0;
try {
  await createProgram((code) => {
    exitCode = code;
  }).parseAsync();
} catch (error) {
  exitCode = exitCodeAfter(error);
}
await Promise.all([flushed(process.stdout), flushed(process.stderr)]);
// A user's tool that was left behind could otherwise keep the process alive.
process.exit(exitCode);
