// One policy is checked, enforced on a scripted model that uses the real tools, and audited.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";

const here = import.meta.dirname;
const command = path.join(here, "../../../dist/cli.js");
const scratch = mkdtempSync(path.join(tmpdir(), "lawful-demo-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

const cwd = path.join(scratch, "project");
const env = { ...process.env, LAWFUL_HOME: path.join(scratch, "home") };
// A git hook sets these, and they would point the demo at another repository.
for (const name of Object.keys(env)) if (name.startsWith("GIT_")) delete env[name];
if (spawnSync("bash", [path.join(here, "setup.sh"), scratch], { env, stdio: "inherit" }).status !== 0) {
  console.error("The demo needs bash and git; install them and try again.");
  process.exit(2);
}

function lawful(...args) {
  console.log(`\n$ lawful ${args.map((arg) => (arg.includes(" ") ? `"${arg}"` : arg)).join(" ")}`);
  return spawnSync(process.execPath, [command, ...args], { cwd, env, stdio: "inherit" }).status ?? 1;
}

console.log(
  "The model in this demo is scripted: its replies come from a file. The tools and the journal are real.",
);
console.log(`
$ cat ../house.ts
${readFileSync(path.join(here, "house.ts"), "utf8").trimEnd()}`);
const laws = ["--laws", "../house.ts"];
const run = ["run", "fix the test and push", ...laws, "--model", "script/../replies.json", "--name", "demo"];
let status = lawful("laws", "../house.ts") || lawful(...run);
// The one start-up error that the demo can meet is a machine with no sandbox.
if (status === 2) {
  console.log("\nSo the demo runs unconfined, which is safe for its fixed script.");
  status = lawful(...run, "--set", "sandbox=off");
}
status ||= lawful("replay", "demo", ...laws);
if (status !== 0) process.exit(status);
console.log('\nWith a real model: npm start -- run "your task" --model anthropic/NAME --cwd DIRECTORY');
