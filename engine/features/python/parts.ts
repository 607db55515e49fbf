import type { Transport } from "../../adapters/process/transport.ts";
import type { Settings } from "../../base/settings/schema.ts";
import type { ToolEnvironment } from "../../core/tool.ts";
import type { RunNested } from "../calls/nested-calls.ts";
import type { Subagents } from "../calls/subagents.ts";
import type { FileServices } from "../files/context.ts";

/** What code in the kernel reaches of its session. */
export interface KernelServices extends FileServices, ToolEnvironment {
  runNested: RunNested;
  subagents(): Promise<Subagents>;
}

export interface KernelParts {
  services: KernelServices;
  transport: Transport;
  settings: Settings;
  home: string;
  /** The session's private folder, which holds the snapshot. */
  folder: string;
  /** The host's, without the keys. */
  env: NodeJS.ProcessEnv;
  /** How many calls of `python` have started, the present one and those of earlier owners and of a fork's source included. */
  cellsSoFar(): number;
}
