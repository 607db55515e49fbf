// Where a session may run, who may read what it stores, and who may reach a server.
import * as z from "zod";
import { Count } from "../common/count.ts";

/** What the engine found at the directory that a session names. */
export const CwdFound = z.enum(["unnamed", "missing", "not_directory", "directory"]);
export type CwdFound = z.infer<typeof CwdFound>;

export type CwdVerdict = "open" | "needs_name" | "gone" | "not_directory";

/** No verdict names another directory: nothing is ever substituted. */
export function cwdVerdict(found: CwdFound): CwdVerdict {
  switch (found) {
    case "unnamed":
      return "needs_name";
    case "missing":
      return "gone";
    case "not_directory":
      return "not_directory";
    case "directory":
      return "open";
  }
}

export const Created = z.enum(["file", "directory"]);
export type Created = z.infer<typeof Created>;

/** The mode that the engine's own files and folders have from their creation. */
export function privateMode(created: Created): number {
  return created === "directory" ? 0o700 : 0o600;
}

export const Uid = z.int().min(0).max(4_294_967_295);

/** What is at the path of a socket's directory. A link is not followed. */
export const SocketDirFound = z.discriminatedUnion("kind", [
  z.strictObject({ kind: z.literal("missing") }),
  z.strictObject({ kind: z.literal("symlink") }),
  z.strictObject({ kind: z.literal("other") }),
  z.strictObject({ kind: z.literal("directory"), owner: Uid, mode: z.int().min(0).max(0o7777) }),
]);
export type SocketDirFound = z.infer<typeof SocketDirFound>;

export type SocketDirVerdict = "use" | "create" | "symlink" | "not_directory" | "foreign" | "writable";

function othersCanWrite(mode: number): boolean {
  return Math.floor(mode / 0o20) % 2 === 1 || Math.floor(mode / 0o2) % 2 === 1;
}

/** Whoever can write to the directory can put a socket of their own in the server's place. */
export function socketDirVerdict(uid: number, found: SocketDirFound): SocketDirVerdict {
  switch (found.kind) {
    case "missing":
      return "create";
    case "symlink":
      return "symlink";
    case "other":
      return "not_directory";
    case "directory":
      if (found.owner !== uid) return "foreign";
      return othersCanWrite(found.mode) ? "writable" : "use";
  }
}

/** What is at the socket's own path. A socket is dead only if the system says that nobody listens on it. */
export const SocketFound = z.enum(["missing", "dead_socket", "live_socket", "other"]);
export type SocketFound = z.infer<typeof SocketFound>;

export type SocketVerdict = "bind" | "replace" | "in_use" | "not_socket";

export function socketVerdict(found: SocketFound): SocketVerdict {
  switch (found) {
    case "missing":
      return "bind";
    case "dead_socket":
      return "replace";
    case "live_socket":
      return "in_use";
    case "other":
      return "not_socket";
  }
}

/** `peer` is null if it could not be read. */
export function acceptsPeer(uid: number, peer: number | null): boolean {
  return peer === uid;
}

/** "unseen" is a process outside the server's pid namespace, where none of its sessions run. */
export const PeerConfinement = z.enum(["free", "sandboxed", "unseen", "gone"]);
export type PeerConfinement = z.infer<typeof PeerConfinement>;

/** A process that has gone may have handed its connection on. Inside a sandbox, every process is marked alike. */
export function acceptsProcess(peer: PeerConfinement, serverIsSandboxed: boolean): boolean {
  return peer === "sandboxed" ? serverIsSandboxed : peer !== "gone";
}

export const SHORTEST_API_KEY = 16;

export const TcpRequest = z.strictObject({
  hasPort: z.boolean(),
  keyLength: Count,
  /** Whether a header can carry the key as it is. */
  keyIsPrintable: z.boolean(),
});
export type TcpRequest = z.infer<typeof TcpRequest>;

export function tcpVerdict(request: TcpRequest): "off" | "listen" | "needs_key" {
  if (!request.hasPort) return "off";
  return request.keyIsPrintable && request.keyLength >= SHORTEST_API_KEY ? "listen" : "needs_key";
}

export const CallerFacts = z.strictObject({
  /** A peer on the socket has been accepted already. */
  via: z.enum(["socket", "tcp"]),
  hasKey: z.boolean(),
  hasApprovalKey: z.boolean(),
  asksHealth: z.boolean(),
  /** Whether it only lists or answers questions. */
  asksApprovals: z.boolean(),
});
export type CallerFacts = z.infer<typeof CallerFacts>;

/** A stranger is refused. Each kind has a rate of its own, so none can use up another's. */
export type Caller = "owner" | "key_holder" | "approver" | "prober" | "stranger";

export function callerOf(facts: CallerFacts): Caller {
  if (facts.via === "socket") return "owner";
  if (facts.hasKey) return "key_holder";
  if (facts.hasApprovalKey && facts.asksApprovals) return "approver";
  return facts.asksHealth ? "prober" : "stranger";
}

/** Whoever starts sessions over TCP must not also approve their calls. Denying only narrows, as a cancel does. */
export function mayApprove(caller: Caller): boolean {
  return caller === "owner" || caller === "approver";
}
