// A session's Python kernel, as its tools see it. Nothing is loaded or started until the first cell.

import type { WorkContext } from "../../core/tool.ts";
import type { ToolSource } from "../calls/tool-source.ts";
import type { KernelManager } from "./manager.ts";
import type { KernelParts } from "./parts.ts";
import { WAITS, type Waits } from "./waits.ts";

export class KernelHost {
  readonly parts: KernelParts;
  readonly #waits: Waits;
  #manager: KernelManager | null = null;
  #isClosed = false;

  /** The functions marked @remote. Before a session's first cell, there is no name to have an error about. */
  readonly remote: ToolSource = {
    isListed: () => this.#manager !== null && this.#manager.catalog.tools.length > 0,
    list: async () => this.#manager?.catalog ?? { tools: [], notes: [] },
    find: async (name) => {
      if (this.parts.cellsSoFar() === 0) return null;
      return async (input, context) => (await this.#loaded()).call(name, input, context);
    },
  };

  constructor(parts: KernelParts, waits = WAITS) {
    this.parts = parts;
    this.#waits = waits;
  }

  async #loaded(): Promise<KernelManager> {
    const { KernelManager } = await import("./manager.ts");
    if (this.#isClosed) throw new Error("Nothing was run, as the session has closed.");
    this.#manager ??= new KernelManager(this.parts, this.#waits);
    return this.#manager;
  }

  /** The rules see to it that only one runs at a time. */
  async runCell(code: string, context: WorkContext): Promise<void> {
    await (this.#manager ?? (await this.#loaded())).runCell(code, context);
  }

  /** As `close`, but the next cell starts a new kernel with the saved names. */
  async stop(force: AbortSignal): Promise<void> {
    const manager = this.#manager;
    await manager?.close(force);
    this.#manager = null;
  }

  /** Saves the namespace and ends the kernel. At `force` it kills it instead. */
  async close(force: AbortSignal): Promise<void> {
    this.#isClosed = true;
    await this.#manager?.close(force);
  }
}
