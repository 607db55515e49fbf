// Runs the task. A run that fails still leaves its evidence, so only a run that could not start fails this step.
import { spawnSync } from "node:child_process";
import { built, home, ignoreWorkflowCommands, SESSION, setOutput } from "./shared.mjs";

const { INPUT_TASK, INPUT_MODEL, INPUT_LAWS, INPUT_VERIFY, INPUT_SETTINGS, ...env } = process.env;
const linesOf = (text) => text.split("\n").flatMap((line) => line.trim() || []);

ignoreWorkflowCommands();
const flags = [
  `--name=${SESSION}`,
  `--model=${INPUT_MODEL}`,
  ...(INPUT_VERIFY.trim() === "" ? [] : [`--verify=${INPUT_VERIFY}`]),
  ...linesOf(INPUT_LAWS).map((file) => `--laws=${file}`),
  ...linesOf(INPUT_SETTINGS).map((setting) => `--set=${setting}`),
];
// Both streams go to stdout, so that they stay in order with the line that ends the ignoring.
const { status } = spawnSync(process.execPath, [built("cli.js"), "run", ...flags, "--", INPUT_TASK], {
  env: { ...env, LAWFUL_HOME: home },
  stdio: ["ignore", 1, 1],
});
setOutput("exit-code", status ?? 1);
if (status === 2) process.exitCode = 2;
