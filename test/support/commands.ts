// Short ways to have the scripted model run commands.
import { project, set } from "./project.ts";
import { type Answer, call, say, together } from "./strict-provider.ts";

export const bash = (command: string) => call("bash", { command });

/** A command that waits until a test, or another command, creates this file. */
export const awaitFile = (name: string) => `until [ -e ${name} ]; do sleep 0.02; done`;

/** Runs one batch of calls to the answer, and gives what the model read of each. */
export async function afterCalls(calls: Answer[], { settings = {}, files = {}, env = {} } = {}) {
  const it = await project([together(...calls), say("Done.")], files);
  Object.assign(it.env, env);
  const run = (await it.run(...set(settings))).exits(0);
  return { ...it, run, told: it.results(), settled: run.data("tool.completed") };
}
