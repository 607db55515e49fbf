// A session's Python kernel, as its tools see it. Nothing is loaded or started until the first cell.

import type { WorkContext } from "../../core/tool.ts";
import type { ToolSource } from "../calls/tool-source.ts";
import type { KernelDeps } from "./deps.ts";
import { KERNEL_TIMEOUTS, type KernelTimeouts } from "./deps.ts";
import type { KernelManager } from "./manager.ts";
import { SESSION_CLOSED } from "./messages.ts";

export class KernelHost {
  readonly deps: KernelDeps;
  readonly #timeouts: KernelTimeouts;
  #manager: KernelManager | null = null;
  #isClosed = false;

  /** The functions marked @remote. Before a session's first cell, every name is unknown. */
  readonly remote: ToolSource = {
    isListed: () => this.#manager !== null && this.#manager.catalog.tools.length > 0,
    list: async () => this.#manager?.catalog ?? { tools: [], notes: [] },
    find: async (name) => {
      if (this.deps.cellsSoFar() === 0) return null;
      return async (input, context) => (await this.#loadManager()).call(name, input, context);
    },
  };

  constructor(deps: KernelDeps, timeouts = KERNEL_TIMEOUTS) {
    this.deps = deps;
    this.#timeouts = timeouts;
  }

  async #loadManager(): Promise<KernelManager> {
    const { KernelManager } = await import("./manager.ts");
    if (this.#isClosed) throw new Error(SESSION_CLOSED);
    this.#manager ??= new KernelManager(this.deps, this.#timeouts);
    return this.#manager;
  }

  /** The rules ensure that only one cell runs at a time. */
  async runCell(code: string, context: WorkContext): Promise<void> {
    await (this.#manager ?? (await this.#loadManager())).runCell(code, context);
  }

  /** Like `close`, but the next cell starts a new kernel with the saved names. */
  async stop(force: AbortSignal): Promise<void> {
    const manager = this.#manager;
    await manager?.close(force);
    this.#manager = null;
  }

  /** Saves the namespace and ends the kernel. Once `force` aborts, it kills the kernel instead. */
  async close(force: AbortSignal): Promise<void> {
    this.#isClosed = true;
    await this.#manager?.close(force);
  }
}
