// `mcp`: serves another agent on stdio, until it closes the pipe.

import path from "node:path";
import { Writable } from "node:stream";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { directoryProblem } from "../../base/directory.ts";
import { badInput, messageOf } from "../../base/errors.ts";
import { keepHomePrivate, resolveHome } from "../../base/home.ts";
import { LocalEngine } from "../../session/engine.ts";
import { loadPolicyFiles } from "../../session/policies.ts";
import { Runs } from "../mcp/runs.ts";
import { createServer } from "../mcp/server.ts";
import { firstSignal, logUncaughtErrors, warn } from "./daemon-process.ts";
import { checkedDefaults } from "./defaults.ts";
import { type RunFlags, settingsOf } from "./run.ts";

const MAX_MESSAGE_BYTES = 16 * 1024 * 1024;

/** The only way to stdout from now on. What an extension or a policy's file writes there goes to stderr. */
function reserveStdout(): Writable {
  const { stdout, stderr } = process;
  const write = stdout.write.bind(stdout);
  stdout.write = stderr.write.bind(stderr);
  return new Writable({ write: (chunk: Buffer, _, done) => void write(chunk, done) });
}

export async function mcpCommand({ laws = [], ...flags }: RunFlags): Promise<number> {
  const output = reserveStdout();
  const { env } = process;
  const [cwd, home] = [path.resolve(flags.cwd ?? "."), resolveHome(undefined, env)];
  const problem = directoryProblem(cwd);
  if (problem !== null) throw badInput(`${problem}; name a directory that exists`);
  keepHomePrivate(home);
  const policyFiles = await loadPolicyFiles(laws);
  const defaults = await checkedDefaults({ model: flags.model, settings: settingsOf(flags) }, home, env);
  if (defaults.model === undefined)
    throw badInput(
      "no model is named; give one such as --model anthropic/NAME, or set model in settings.json",
    );

  const engine = new LocalEngine({ closesAfterTurn: true, policyFiles, warn, notify: warn });
  const runs = new Runs(engine, { cwd, ...defaults, systemPrompt: flags.systemPrompt });
  const transport = new StdioServerTransport(process.stdin, output, { maxBufferSize: MAX_MESSAGE_BYTES });
  const served = serveStdio(() => createServer(runs), {
    transport,
    onerror: (error) => warn(messageOf(error)),
  });
  logUncaughtErrors();

  const disconnected = new Promise<void>((resolve) => {
    const { onclose } = transport;
    transport.onclose = () => {
      onclose?.();
      resolve();
    };
  });
  await Promise.race([disconnected, firstSignal()]);
  await served.close();
  await runs.close();
  return 0;
}
