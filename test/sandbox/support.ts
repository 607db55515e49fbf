// A scratch project under the real default sandbox, with either mechanism. Every secret in it is made up.

import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { onTestFinished, type TestContext } from "vitest";
import { commandLineOf } from "../../engine/adapters/process/process-tree.ts";
import { chooseConfinement } from "../../engine/adapters/sandbox/choose.ts";
import { messageOf } from "../../engine/base/errors.ts";
import { Settings } from "../../engine/base/settings/schema.ts";
import type { CreateOptions } from "../../engine/index.ts";
import { library } from "../support/library.ts";
import { isAlive, scratchFolder } from "../support/project.ts";
import type { Script } from "../support/strict-provider.ts";

export const MECHANISMS = ["bubblewrap", "landlock"] as const;
export type Mechanism = (typeof MECHANISMS)[number];

export const GIT_IDENTITY = "[user]\nname = t\nemail = t@example.test\n";

/** Puts a bwrap on the PATH that fails as it does without user namespaces. */
export function breakBubblewrap(env: NodeJS.ProcessEnv) {
  const script = "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1\n";
  const bin = scratchFolder();
  fs.chmodSync(bin, 0o755);
  fs.writeFileSync(`${bin}/bwrap`, script, { mode: 0o755 });
  env.PATH = `${bin}:${env.PATH}`;
}

/** Skips the test, with the reason, unless this environment gets the mechanism. */
export async function skipUnlessAvailable(
  { skip }: TestContext,
  mechanism: Mechanism,
  env: NodeJS.ProcessEnv,
) {
  const found = await chooseConfinement(Settings.parse({}), "/nowhere", env).catch((error) =>
    skip(messageOf(error)),
  );
  if (found.mechanism !== mechanism || !("gaps" in found)) return skip("bubblewrap does not work here");
  return found;
}

/** Names in `files` are read from the user's home, which holds the project. */
export async function confined(
  context: TestContext,
  mechanism: Mechanism,
  script: Script = [],
  files: Record<string, string> = {},
) {
  const it = await library(script);
  const env: NodeJS.ProcessEnv = it.env;
  delete env.LAWFUL_SANDBOX;
  if (mechanism === "landlock") breakBubblewrap(env);
  const confinement = await skipUnlessAvailable(context, mechanism, env);
  for (const [name, content] of Object.entries(files)) it.write(path.join(it.root, name), content);

  async function open(options: Partial<CreateOptions> = {}) {
    const session = await it.create(options);
    /** What a command prints. */
    const sh = async (command: string) => (await session.bash(command)).text.trim();
    return { session, sh };
  }
  return { ...it, env, confinement, open };
}

/** The host's ids of the processes that have this word in their command lines. */
export function processesWith(word: string) {
  const pids = fs.readdirSync("/proc").map(Number).filter(Boolean);
  return pids.filter((pid) => commandLineOf(pid).includes(word) && isAlive(pid));
}

/** A server of the test's own, outside the sandbox, that says HOST to whoever connects. */
export async function hostServer(address: net.ListenOptions) {
  const server = net.createServer((socket) => socket.on("error", () => {}).end("HOST")).listen(address);
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return server.address() as net.AddressInfo;
}

/** A command that prints what a server says, or the error's code. `target` is JavaScript. */
export const dial = (target: string) =>
  `node -e 'net.connect(${target}).on("error", (e) => console.log(e.code, e.address ?? "")).pipe(process.stdout)'`;

/** A command that leaves a server, which says OWN, at a port or a path. It writes the port to the file "port". */
export const serve = (address: string) =>
  `rm -f port; node -e 'net.createServer((s) => s.end("OWN")).listen(${address}, function () { fs.writeFileSync("port", String(this.address().port)) })' >/dev/null 2>&1 & until test -s port; do sleep 0.02; done`;
