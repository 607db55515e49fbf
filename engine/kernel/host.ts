// A session's Python kernel, as its tools see it. Nothing is loaded or started until the first cell.
import type { Transport } from "../process/transport.ts";
import type { Settings } from "../settings/schema.ts";
import type { ToolSource, WorkContext } from "../tools/tool.ts";

export interface KernelParts {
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

export class KernelHost {
  readonly parts: KernelParts;
  /** The functions marked @remote. */
  readonly remote: ToolSource = { list: async () => ({ tools: [], notes: [] }), find: async () => null };

  constructor(parts: KernelParts) {
    this.parts = parts;
  }

  /** The rules see to it that only one runs at a time. */
  async runCell(_code: string, _context: WorkContext): Promise<void> {
    throw new Error("This tool is not available in this run. Use the others.");
  }

  /** Saves the namespace and ends the kernel. At `force` it kills it instead. */
  async close(_force: AbortSignal): Promise<void> {}
}
