// A session's Python kernel, as its tools see it. Nothing is loaded or started until the first cell.
import type { Transport } from "../../adapters/process/transport.ts";
import type { Settings } from "../../base/settings/schema.ts";
import type { ToolSource, WorkContext } from "../../core/tool.ts";
import type { KernelManager } from "./manager.ts";
import { WAITS, type Waits } from "./waits.ts";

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
  readonly #waits: Waits;
  #keeper: KernelManager | null = null;
  #isClosed = false;

  /** The functions marked @remote. Before a session's first cell, there is no name to have an error about. */
  readonly remote: ToolSource = {
    list: async () => this.#keeper?.catalog ?? { tools: [], notes: [] },
    find: async (name) => {
      if (this.parts.cellsSoFar() === 0) return null;
      return async (input, context) => (await this.#loaded()).call(name, input, context);
    },
  };

  constructor(parts: KernelParts, waits = WAITS) {
    this.parts = parts;
    this.#waits = waits;
  }

  get offersFunctions(): boolean {
    return this.#keeper !== null && this.#keeper.catalog.tools.length > 0;
  }

  async #loaded(): Promise<KernelManager> {
    const { KernelManager } = await import("./manager.ts");
    if (this.#isClosed) throw new Error("Nothing was run, as the session has closed.");
    this.#keeper ??= new KernelManager(this.parts, this.#waits);
    return this.#keeper;
  }

  /** The rules see to it that only one runs at a time. */
  async runCell(code: string, context: WorkContext): Promise<void> {
    await (this.#keeper ?? (await this.#loaded())).runCell(code, context);
  }

  /** As `close`, but the next cell starts a new kernel with the saved names. */
  async stop(force: AbortSignal): Promise<void> {
    const keeper = this.#keeper;
    await keeper?.close(force);
    this.#keeper = null;
  }

  /** Saves the namespace and ends the kernel. At `force` it kills it instead. */
  async close(force: AbortSignal): Promise<void> {
    this.#isClosed = true;
    await this.#keeper?.close(force);
  }
}
