// The messages between the engine and the helper inside a sandbox, as lines of JSON.
import type { CommandEnd } from "../process/command.ts";

export interface Grant {
  path: string;
  /** "use" reads and writes the devices or pipes that exist. "connect" reaches the host's sockets there. */
  access: "read" | "write" | "use" | "connect";
}

export interface Restrictions {
  /** What this kernel's Landlock controls, or null if it has none. */
  landlock: Record<"renames" | "truncation" | "scopes" | "namedSockets", boolean> | null;
  /** True where bubblewrap has already confined the files, the network and the signals. */
  isInNamespaces: boolean;
  grants: Grant[];
  blocksNetwork: boolean;
  /** The processes that seccomp protects from signals where Landlock cannot, as kill(2) names them. */
  protectedPids: number[];
}

/** The first line. */
export interface HelperSetup {
  /** Null under the "bubblewrap" transport, which needs none. */
  restrictions: Restrictions | null;
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** Made if they are missing, by the helper since a command may have left links on the way. */
  folders: string[];
  links: { at: string; to: string }[];
  /** The helper forwards this port of the sandbox's loopback to the proxy's socket. */
  proxy: { folder: string; name: string; port: number } | null;
}

/** `output` and `stdio` are named pipes, so that no output passes through the helper. */
export type HelperRequest =
  | { type: "run"; id: number; text: string; prelude?: string | undefined; output: string }
  | { type: "spawn"; id: number; argv: string[]; env: NodeJS.ProcessEnv; stdio: [string, string, string] }
  | { type: "stop" | "kill"; id: number }
  | { type: "end_leftovers"; id: number };

export type HelperReply =
  | { type: "ready" }
  | { type: "ended"; id: number; end: CommandEnd }
  | { type: "failed"; id: number; message: string };
