// Asks the kernel who is at the other end of a Unix socket, which Node itself cannot.
import { readFileSync } from "node:fs";
import type { Socket } from "node:net";
import type { PeerConfinement } from "../../../../model/hosting/access.ts";
import { badInput, messageOf } from "../../../base/errors.ts";

// As Linux numbers them on x86, Arm and RISC-V.
const [SOL_SOCKET, SO_PEERCRED] = [1, 17];

/** Null if the peer cannot be read. */
type PeerReader = (socket: Socket) => { pid: number; uid: number } | null;

/** The sandbox marks its processes with a finite hard RLIMIT_LOCKS, which Linux ignores and they cannot raise. */
export function confinementOf(pid: number | "self"): PeerConfinement {
  if (pid === 0) return "unseen";
  try {
    const hardLimit = /^Max file locks +\S+ +(\S+)/m.exec(readFileSync(`/proc/${pid}/limits`, "latin1"))?.[1];
    if (hardLimit === undefined) return "gone";
    return hardLimit === "unlimited" ? "free" : "sandboxed";
  } catch {
    return "gone";
  }
}

function descriptorOf(socket: Socket): number {
  return (socket as Socket & { _handle?: { fd?: number } | null })._handle?.fd ?? -1;
}

export async function loadPeerReader(): Promise<PeerReader> {
  try {
    if (process.platform !== "linux") throw new Error(`this is ${process.platform}`);
    const { default: koffi } = await import("koffi");
    const getsockopt = koffi.load(null).func("int getsockopt(int, int, int, void *, void *)");
    return (socket) => {
      // struct ucred: the pid, the uid and the gid.
      const credentials = new Uint32Array(3);
      const length = Uint32Array.of(credentials.byteLength);
      const status = getsockopt(descriptorOf(socket), SOL_SOCKET, SO_PEERCRED, credentials, length);
      const [pid = 0, uid = 0] = credentials;
      return status === 0 && length[0] === credentials.byteLength ? { pid, uid } : null;
    };
  } catch (error) {
    throw badInput(
      `cannot tell who connects to a socket (${messageOf(error)}); the server needs Linux, and the package koffi with its optional dependencies`,
    );
  }
}
