// A scripted model fixes a small failing project with the real tools. Then the journal is audited.
import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";

const here = import.meta.dirname;
const command = path.join(here, "../../../dist/cli.js");
const scratch = mkdtempSync(path.join(tmpdir(), "lawful-demo-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

const cwd = path.join(scratch, "project");
cpSync(path.join(here, "project"), cwd, { recursive: true });
cpSync(path.join(here, "replies.json"), path.join(scratch, "replies.json"));

const env = { ...process.env, LAWFUL_HOME: path.join(scratch, "home") };

function lawful(...args) {
  console.log(`\n$ lawful ${args.map((arg) => (arg.includes(" ") ? `"${arg}"` : arg)).join(" ")}`);
  return spawnSync(process.execPath, [command, ...args], { cwd, env, stdio: "inherit" }).status ?? 1;
}

console.log(
  "The model in this demo is scripted: its replies come from a file. The tools and the journal are real.",
);
const run = ["run", "make the failing test pass", "--model", "script/../replies.json", "--name", "demo"];
let status = lawful(...run);
// The one start-up error that the demo can meet is a machine with no sandbox.
if (status === 2) {
  console.log("\nSo the demo runs unconfined, which is safe for its fixed script.");
  status = lawful(...run, "--set", "sandbox=off");
}
status ||= lawful("replay", "demo");
if (status !== 0) process.exit(status);
console.log('\nWith a real model: npm start -- run "your task" --model anthropic/NAME --cwd DIRECTORY');
