import type { EventEmitter } from "node:events";
import type { Readable, Writable } from "node:stream";
import type { Command, CommandEnd, DenialWatcher } from "./command.ts";

/** What a child process with three pipes has. It emits "error", "exit" and "close". */
export interface PipedProcess extends EventEmitter {
  readonly pid?: number | undefined;
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr: Readable;
  readonly exitCode: number | null;
  readonly signalCode: NodeJS.Signals | null;
}

export interface Launch {
  argv: [program: string, ...rest: string[]];
  /** On the host, for the process that is spawned. */
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** Starts it inside the default sandbox instead. */
  start?: (() => PipedProcess) | undefined;
}

/** What callers use of the default sandbox. */
export interface SandboxProcesses {
  /** The one folder of the session's that a command can write a report to. */
  readonly reports: string;
  readonly hasProcesses: boolean;
  run(command: Command): Promise<CommandEnd>;
  prepareSpawn(argv: Launch["argv"], env: NodeJS.ProcessEnv): Promise<() => PipedProcess>;
  watchDenials(): DenialWatcher;
  endLeftovers(force: AbortSignal): Promise<void>;
  close(): Promise<void>;
}

export interface Transport {
  /** The default sandbox, which must start all that runs. */
  readonly sandbox?: SandboxProcesses;
  /** Under a wrapper, a process id or a signal means nothing on the other side, and stdin is the only link to it. */
  readonly isWrapped: boolean;
  /** It is bubblewrap on this machine, so one wrapper can serve all of a session's commands. */
  readonly isShared?: boolean;
  /** The same for two sessions exactly when their code is confined alike. */
  readonly identity: string;
  /** The sandbox's own interpreter, or null where the host's is to be used. */
  readonly python: string | null;
  /** The host's folders that confined code can write, so that the host must run no program from them. */
  readonly exposed: readonly string[];
  /** Runs `argv` in the session's directory, with `env` added. `reads` are host folders that it must be able to read. */
  launch(argv: Launch["argv"], env: Record<string, string>, reads?: readonly string[]): Launch;
  /** For a path as the sandbox names it, perhaps relative to `cwd` there. It throws OutsideMounts. */
  toHost(path: string, cwd: string): string;
  /** Null for a path that the sandbox cannot see. */
  toSandbox(hostPath: string): string | null;
  /** Whether commands can read this real path on the host. By default, if `toSandbox` has a name for it. */
  shows?(real: string): boolean;
}

export interface TransportOptions {
  cwd: string;
  home: string;
  /** The host's, without the keys. */
  env: NodeJS.ProcessEnv;
  writable: readonly string[];
  /** Real paths that bubblewrap shows read-only: the folders of skills. */
  readable?: readonly string[];
}

export interface ShellOptions {
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** A private folder for pipes. */
  folder: string;
  transport: Transport;
  /** Under policies that name a program. */
  shims?: ShimSetup | undefined;
}

/** How a process is given the shims on its PATH. */
export interface ShimSetup {
  /** For the work of `call`, or with null for the user's tests. Undefined for the user's own command. */
  prelude(call: string | null): Promise<string | undefined>;
  /** For a program that no shell starts. */
  variables(): Promise<Record<string, string>>;
}
