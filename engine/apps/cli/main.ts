#!/usr/bin/env node
import { loadRunBundle } from "./run-bundle.ts";

const runner = process.argv[2] === "run" ? loadRunBundle() : null;
const { runCommandLine: runCommand } = runner?.exports ?? (await import("./command.ts"));
const exitCode = await runCommand();
if (exitCode === 0) runner?.saveCodeCache();
// A user's tool that was left behind could otherwise keep the process alive.
process.exit(exitCode);
