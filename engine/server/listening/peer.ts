// Asks the kernel who is at the other end of a Unix socket, which Node itself cannot.
import type { Socket } from "node:net";
import { badInput, messageOf } from "../../errors.ts";

// As Linux numbers them on x86, Arm and RISC-V.
const [SOL_SOCKET, SO_PEERCRED] = [1, 17];

/** Null if the uid cannot be read. */
type PeerReader = (socket: Socket) => number | null;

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
      return status === 0 && length[0] === credentials.byteLength ? (credentials[1] ?? null) : null;
    };
  } catch (error) {
    throw badInput(
      `cannot tell who connects to a socket (${messageOf(error)}); the server needs Linux, and the package koffi with its optional dependencies`,
    );
  }
}
