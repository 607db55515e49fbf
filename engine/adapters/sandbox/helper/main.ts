// The first process of a sandbox. It confines itself, and then starts the commands that the engine requests.

import { mkdirSync, symlinkSync } from "node:fs";
import { connect, createServer } from "node:net";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream";
import { messageOf } from "../../../base/errors.ts";
import { Linux, PRCTL } from "../linux.ts";
import type { HelperReply, HelperRequest, HelperSetup } from "../protocol.ts";
import { restrict } from "./restrict.ts";
import { RequestRunner } from "./runner.ts";

const MAX_CONNECTIONS = 1024;

/** Programs reach a proxy by TCP, but the only way out of the sandbox's network is a Unix socket. */
function forwardToProxy({ folder, name, port }: NonNullable<HelperSetup["proxy"]>, ready: () => void): void {
  // The whole path may be longer than a socket's address can be.
  process.chdir(folder);
  const server = createServer({ allowHalfOpen: true }, (client) => {
    const proxy = connect({ path: name, allowHalfOpen: true });
    for (const [from, to] of [[client, proxy] as const, [proxy, client] as const])
      pipeline(from, to, () => {});
  });
  server.maxConnections = MAX_CONNECTIONS;
  server.listen(port, "127.0.0.1", ready);
}

function reply(message: HelperReply): void {
  process.stdout.write(`${JSON.stringify(message)}\n`);
}

/** A cache that cannot be made fails only the program that wants it, with that program's own message. */
function tryTo(make: () => void): void {
  try {
    make();
  } catch {}
}

function setUp(setup: HelperSetup): RequestRunner {
  if (setup.restrictions !== null) restrict(setup.restrictions);
  for (const folder of setup.folders) tryTo(() => mkdirSync(folder, { recursive: true }));
  for (const { at, to } of setup.links) tryTo(() => symlinkSync(to, at));
  const ready = (): void => reply({ type: "ready" });
  if (setup.proxy === null) ready();
  else forwardToProxy(setup.proxy, ready);
  return new RequestRunner(setup, reply);
}

function serve(): void {
  // `pkill node` must not find it, and SIGUSR1 must not open Node's inspector.
  process.title = "lawful-sandbox";
  for (const signal of ["SIGUSR1", "SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => {});
  let runner: RequestRunner | undefined;
  createInterface({ input: process.stdin })
    .on("line", (line) => {
      if (runner === undefined) runner = setUp(JSON.parse(line) as HelperSetup);
      else runner.handle(JSON.parse(line) as HelperRequest);
    })
    .on("close", () => process.exit());
}

process.on("uncaughtException", (error) => {
  console.error(messageOf(error));
  process.exit(1);
});

// With arguments, it only runs them as a process that adopts its orphans, which a shell cannot ask to be.
const reaper = process.argv.slice(2);
if (reaper.length === 0) {
  serve();
} else {
  const linux = new Linux();
  linux.prctl(PRCTL.setChildSubreaper, 1);
  // Node has marked them to be closed at an exec.
  for (const descriptor of [0, 1, 2, 3]) linux.setCloseOnExec(descriptor, false);
  linux.exec(reaper);
}
