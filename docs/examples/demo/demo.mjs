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

function lawful(...args) {
  console.log(`\n$ lawful ${args.map((arg) => (arg.includes(" ") ? `"${arg}"` : arg)).join(" ")}`);
  const env = { ...process.env, LAWFUL_HOME: path.join(scratch, "home") };
  const { status } = spawnSync(process.execPath, [command, ...args], { cwd, env, stdio: "inherit" });
  if (status !== 0) process.exit(status ?? 1);
}

console.log(
  "The model in this demo is scripted: its replies come from a file. The tools and the journal are real.",
);
lawful("run", "make the failing test pass", "--model", "script/../replies.json", "--name", "demo");
lawful("replay", "demo");
console.log('\nWith a real model: npm start -- run "your task" --model anthropic/NAME --cwd DIRECTORY');
