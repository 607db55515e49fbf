// What the action's steps share.
import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import path from "node:path";

export const SESSION = "action";
export const home = path.join(process.env.WORK, "home");
export const built = (name) => path.join(import.meta.dirname, "../../../dist", name);

export function setOutput(name, value) {
  const end = randomUUID();
  appendFileSync(process.env.GITHUB_OUTPUT, `${name}<<${end}\n${value}\n${end}\n`);
}

/** The runner obeys a printed line that starts with "::", and a model or a tool may print one. */
export function ignoreWorkflowCommands() {
  const token = randomUUID();
  console.log(`::stop-commands::${token}`);
  process.on("exit", () => console.log(`\n::${token}::`));
}
