// `acp`: serves an editor on stdin and stdout, until either closes.
import { Readable } from "node:stream";
import { ndJsonStream } from "@agentclientprotocol/sdk";
import { codeOf, messageOf } from "../../base/errors.ts";
import { givenLayer } from "../../base/settings/layers.ts";
import { AcpAgent } from "../acp/agent.ts";
import { EXIT_CODES, SIGNALS } from "./exit-codes.ts";
import { printStderr } from "./output.ts";
import { type RunFlags, settingsOf } from "./run.ts";

/** Once everything has stopped, how long the last output may wait for an editor that has stopped reading. */
const LAST_OUTPUT_MS = 1000;

/** From now on, whatever else writes to stdout, such as a user's tool, writes to stderr. */
function takeStdout(): WritableStream<Uint8Array> {
  const { stdout, stderr } = process;
  const write = stdout.write.bind(stdout);
  stdout.write = stderr.write.bind(stderr);
  return new WritableStream({
    write: (chunk) =>
      new Promise((resolve, reject) => write(chunk, (error) => (error ? reject(error) : resolve()))),
  });
}

export async function acpCommand(flags: RunFlags): Promise<number> {
  const settings = settingsOf(flags);
  // A wrong setting fails at once, and not with each session.
  givenLayer(settings);
  const warn = (message: string): void => printStderr(`! ${message}`, "warning");
  if (process.stdin.isTTY) warn("this speaks the Agent Client Protocol, and is for an editor to start");
  const { write } = process.stdout;
  const input = Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>;
  const acp = new AcpAgent(ndJsonStream(takeStdout(), input), { model: flags.model, settings, warn });
  let exitCode = 0;
  for (const name of SIGNALS) {
    process.on(name, () => {
      exitCode ||= EXIT_CODES[name];
      acp.connection.close();
    });
  }
  await acp.connection.closed;
  const { reason } = acp.connection.signal;
  if (codeOf(reason) !== "EPIPE" && messageOf(reason) !== "ACP connection closed") {
    warn(`the connection failed: ${messageOf(reason)}`);
    exitCode ||= 1;
  }
  await acp.close();
  // The exit waits for what stdout still holds.
  process.stdout.write = write;
  setTimeout(() => process.exit(exitCode), LAST_OUTPUT_MS);
  return exitCode;
}
