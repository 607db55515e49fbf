// Where a server's socket is, and whether its directory can be trusted. Clients check this too.
import { hash } from "node:crypto";
import { lstatSync, realpathSync, rmSync } from "node:fs";
import { connect } from "node:net";
import path from "node:path";
import {
  type SocketDirFound,
  type SocketFound,
  socketDirVerdict,
  socketVerdict,
} from "../../../../model/hosting/access.ts";
import { badInput, codeOf, messageOf } from "../../../base/errors.ts";
import { makePrivateFolder } from "../../../base/home.ts";

/** The system would cut a longer path short, and bind another file. */
const MAX_PATH_BYTES = 107;
const ELSEWHERE = "give the server's --socket a path in a private directory";

export function ownUid(): number {
  const uid = process.geteuid?.();
  if (uid === undefined) throw badInput("the server needs a system with Unix users; run it on Linux");
  return uid;
}

/** Each home has its own. The home must exist. */
export function defaultSocket(home: string, env: NodeJS.ProcessEnv): string {
  const name = `${hash("sha256", realpathSync(home)).slice(0, 12)}.sock`;
  return path.resolve(env.TMPDIR || "/tmp", `lawful-${ownUid()}`, name);
}

function inspectDirectory(directory: string): SocketDirFound {
  const found = lstatSync(directory, { throwIfNoEntry: false });
  if (found === undefined) return { kind: "missing" };
  if (found.isSymbolicLink()) return { kind: "symlink" };
  return found.isDirectory()
    ? { kind: "directory", owner: found.uid, mode: found.mode & 0o7777 }
    : { kind: "other" };
}

/** False if the directory is missing. It throws if another user could have put a socket there. */
export function hasTrustedDirectory(socket: string): boolean {
  const directory = path.dirname(socket);
  const refusal = (fault: string, fix: string): Error =>
    badInput(`the socket's directory ${directory} ${fault}; ${fix}, or ${ELSEWHERE}`);
  let found: SocketDirFound;
  try {
    found = inspectDirectory(directory);
  } catch (error) {
    throw refusal(`cannot be reached (${messageOf(error)})`, "correct the path");
  }
  const { owner = 0, mode = 0 } = found.kind === "directory" ? found : {};
  switch (socketDirVerdict(ownUid(), found)) {
    case "use":
      return true;
    case "create":
      return false;
    case "symlink":
      throw refusal("is a symbolic link", "remove it");
    case "not_directory":
      throw refusal("is not a directory", "remove it");
    case "foreign":
      throw refusal(`belongs to uid ${owner}, and you are uid ${ownUid()}`, "have it removed");
    case "writable":
      throw refusal(
        `has mode ${mode.toString(8)}, so others can write to it`,
        'run "chmod go-w" on it if it is yours alone',
      );
  }
}

function isDead(socket: string): Promise<boolean> {
  return new Promise((resolve) => {
    const probe = connect(socket, () => {
      probe.destroy();
      resolve(false);
    });
    probe.on("error", (error) => resolve(codeOf(error) === "ECONNREFUSED"));
  });
}

async function inspectSocket(socket: string): Promise<SocketFound> {
  const found = lstatSync(socket, { throwIfNoEntry: false });
  if (found === undefined) return "missing";
  if (!found.isSocket()) return "other";
  return (await isDead(socket)) ? "dead_socket" : "live_socket";
}

/** Leaves the path free, in a directory that only this user can write to. */
export async function clearForSocket(socket: string): Promise<void> {
  const bytes = Buffer.byteLength(socket);
  if (bytes > MAX_PATH_BYTES)
    throw badInput(
      `the socket's path ${socket} has ${bytes} bytes, and the system allows ${MAX_PATH_BYTES}; give --socket a shorter one`,
    );
  if (!hasTrustedDirectory(socket)) {
    makePrivateFolder(path.dirname(socket));
    // Another user may have come first.
    if (!hasTrustedDirectory(socket)) throw new Error("its directory was removed as soon as it was made");
  }
  switch (socketVerdict(await inspectSocket(socket))) {
    case "bind":
      return;
    case "replace":
      return rmSync(socket, { force: true });
    case "in_use":
      throw badInput(`a server is listening on ${socket} already; use it, stop it, or give another --socket`);
    case "not_socket":
      throw badInput(`${socket} exists and is not a socket; move it away, or give another --socket`);
  }
}
