#!/usr/bin/env node
import { loadRunner } from "./runner.ts";

const runner = process.argv[2] === "run" ? loadRunner() : null;
const { runCommand } = runner?.exports ?? (await import("./command.ts"));
const exitCode = await runCommand();
if (exitCode === 0) runner?.keepCompiled();
// A user's tool that was left behind could otherwise keep the process alive.
process.exit(exitCode);
