// Real transports around a scratch project.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { onTestFinished, type TestContext } from "vitest";
import { commandLineOf } from "../../engine/adapters/process/process-tree.ts";
import { Shell } from "../../engine/adapters/process/shell.ts";
import type { TransportOptions } from "../../engine/adapters/process/transport.ts";
import { transportFor } from "../../engine/adapters/process/transports.ts";
import { findProgram } from "../../engine/base/find-program.ts";
import { TransportSetting } from "../../engine/base/settings/transport.ts";
import { follow, scratchFolder, until } from "../support/project.ts";

/** Where the ssh server shows the project. */
export const FAR_CWD = `/far/it's a "$dir" \\ é!\n*`;

const PACKAGES = { bwrap: "bubblewrap", ssh: "openssh-client", sshd: "openssh-server" };

export function need({ skip }: TestContext, name: keyof typeof PACKAGES): string {
  const found = findProgram(name, { PATH: `${process.env.PATH}:/usr/sbin` });
  if (found === null) return skip(`${name} is missing: apt install ${PACKAGES[name]}`);
  const tried =
    name === "bwrap" && spawnSync(found, ["--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]);
  return tried && tried.status !== 0 ? skip(`bwrap cannot start a sandbox here: ${tried.stderr}`) : found;
}

export async function loopbackServer() {
  const server = net.createServer((socket) => socket.on("error", () => {}).end()).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return { server, port: (server.address() as net.AddressInfo).port };
}

/** A wrapper that passes everything on. */
export const passThrough = (cwd: string) => ({
  argvPrefix: ["sh", "-c", 'exec "$@"', "sh"],
  pathMap: [{ sandbox: cwd, host: cwd }],
});

/** The server is in namespaces of its own, to have its own user, processes and path for the project. */
export async function overSsh(context: TestContext, cwd: string) {
  const [bwrap, ssh, sshd] = [need(context, "bwrap"), need(context, "ssh"), need(context, "sshd")];
  const folder = scratchFolder();
  const at = (name: string) => path.join(folder, name);
  for (const key of ["host", "user"]) execFileSync("ssh-keygen", ["-qt", "ed25519", "-N", "", "-f", at(key)]);
  const { server, port } = await loopbackServer();
  await once(server.close(), "close");

  const files = {
    passwd: "far:x:1000:1000::/far:/bin/sh",
    known: `[127.0.0.1]:${port} ${fs.readFileSync(at("host.pub"), "utf8")}`,
    server: `ListenAddress 127.0.0.1:${port}\nHostKey /keys/host\nAuthorizedKeysFile /keys/user.pub
      StrictModes no\nPidFile none\nPasswordAuthentication no\nDisableForwarding yes`,
    client: `HostName 127.0.0.1\nPort ${port}\nUser far\nBatchMode yes\nKexAlgorithms curve25519-sha256
      IdentityFile ${at("user")}\nIdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile ${at("known")}`,
  };
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(at(name), `${text}\n`);

  const flags = [
    ..."--unshare-user --uid 1000 --gid 1000 --unshare-pid --die-with-parent --proc /proc --dev /dev".split(
      " ",
    ),
    ...["/usr", "/bin", "/sbin", "/lib", "/lib64"].flatMap((it) => ["--ro-bind-try", it, it]),
    ...["--ro-bind", folder, "/keys", "--ro-bind", at("passwd"), "/etc/passwd", "--bind", cwd, FAR_CWD],
  ];
  const daemon = follow(spawn(bwrap, [...flags, sshd, "-De", "-f", "/keys/server"], { env: {} }));
  await until("sshd listens", () => {
    if (daemon.child.exitCode !== null) throw new Error(daemon.seen.stderr);
    return daemon.seen.stderr.includes("Server listening");
  });
  const setting = {
    argvPrefix: [ssh, "-F", at("client"), "-T", "far"],
    command: "shell",
    pathMap: [{ sandbox: FAR_CWD, host: cwd }],
  };
  return { setting, daemon };
}

/** A project inside the user's home, with the engine's home inside the project. */
export function scratchLayout() {
  const root = scratchFolder();
  const cwd = path.join(root, "user/a=project");
  const home = path.join(cwd, "state/lawful");
  fs.mkdirSync(home, { recursive: true });
  const env = { PATH: `${process.env.PATH}:/host/only`, HOME: path.dirname(cwd), HOST_ONLY: "leaked" };
  return { root, cwd, home, env, writable: [] as string[] };
}

export function shellUnder(setting: unknown, place: TransportOptions) {
  const transport = transportFor(TransportSetting.parse(setting), place);
  const shell = new Shell({ ...place, folder: scratchFolder(), transport });
  onTestFinished(() => shell.endLeftovers(AbortSignal.abort()));
  const start = (text: string) => {
    const [stop, force, chunks] = [new AbortController(), new AbortController(), [] as Buffer[]];
    const output = () => Buffer.concat(chunks).toString("utf8");
    const onOutput = (bytes: Buffer) => void chunks.push(Buffer.from(bytes));
    const ended = shell.run({ text, onOutput, stop: stop.signal, force: force.signal });
    return { stop, force, output, done: ended.then((end) => ({ ...end, output: output() })) };
  };
  return { transport, shell, start, run: (text: string) => start(text).done };
}

const commandLines = () => fs.readdirSync("/proc").map(Number).filter(Boolean).map(commandLineOf);

/** A command that the host can find in any process namespace, by its command line. */
export function sleeper() {
  const command = `sleep 100.${randomInt(2 ** 40)}`;
  return { command, count: () => commandLines().filter((line) => line === command).length };
}
