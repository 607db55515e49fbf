// What the Python feature needs from its session.
import type { ShimSetup, Transport } from "../../adapters/process/transport.ts";
import type { Settings } from "../../base/settings/schema.ts";
import type { ToolEnvironment } from "../../core/tool.ts";
import type { RunNested } from "../calls/nested-calls.ts";
import type { Subagents } from "../calls/subagents.ts";
import type { FileServices } from "../files/context.ts";

/** The session's services that code in the kernel can call. */
export interface KernelServices extends FileServices, ToolEnvironment {
  runNested: RunNested;
  subagents(): Promise<Subagents>;
}

export interface KernelDeps {
  services: KernelServices;
  transport: Transport;
  shims?: ShimSetup | undefined;
  /** The folders whose modules a cell can import, as the host names them. */
  skills?: readonly string[];
  settings: Settings;
  home: string;
  /** The session's private folder, which holds the snapshot. */
  folder: string;
  /** The host's environment, without the provider keys. */
  env: NodeJS.ProcessEnv;
  /** How many calls of `python` have started, including the current one and those before a resume or a fork. */
  cellsSoFar(): number;
}

/** How long the host waits for a kernel, in milliseconds. */
export const KERNEL_TIMEOUTS = {
  /** From the launch to the runtime's hello. */
  start: 30_000,
  /** From a cell's end to the start of a save. */
  idle: 200,
  /** To save or restore one name. */
  perName: 10_000,
  /** To save or restore all names. */
  snapshot: 60_000,
  /** For exit handlers, when the session closes. */
  exit: 500,
};
export type KernelTimeouts = typeof KERNEL_TIMEOUTS;
