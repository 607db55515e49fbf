// Finds whether a sandboxed process on this machine holds the other end of a TCP connection.
import { readdir, readFile, readlink } from "node:fs/promises";
import type { Socket } from "node:net";
import { confinementOf } from "./peer.ts";

function hexPort(port = 0): string {
  return `:${port.toString(16).toUpperCase().padStart(4, "0")}`;
}

/** As /proc/PID/fd names them. */
async function otherEndsOf({ localPort, remotePort }: Socket): Promise<string[]> {
  const tables = ["tcp", "tcp6"].map((name) => readFile(`/proc/net/${name}`, "latin1").catch(() => ""));
  const rows = (await Promise.all(tables)).flatMap((table) => table.split("\n"));
  return rows
    .map((row) => row.trim().split(/\s+/))
    .filter(([, from, to]) => from?.endsWith(hexPort(remotePort)) && to?.endsWith(hexPort(localPort)))
    .map((fields) => `socket:[${fields[9]}]`);
}

async function holdsAny(pid: string, sockets: string[]): Promise<boolean> {
  for (const descriptor of await readdir(`/proc/${pid}/fd`).catch(() => []))
    if (sockets.includes(await readlink(`/proc/${pid}/fd/${descriptor}`).catch(() => ""))) return true;
  return false;
}

/** A process can hide its descriptors, so this only backs up the key. */
export async function isSandboxedPeer(socket: Socket): Promise<boolean> {
  // Inside a sandbox, every process is marked alike.
  if (confinementOf("self") === "sandboxed") return false;
  const pids = (await readdir("/proc").catch(() => [])).filter((name) => /^\d+$/.test(name));
  const sandboxed = pids.filter((pid) => confinementOf(Number(pid)) === "sandboxed");
  if (sandboxed.length === 0) return false;
  const ends = await otherEndsOf(socket);
  for (const pid of sandboxed) if (await holdsAny(pid, ends)) return true;
  return false;
}
