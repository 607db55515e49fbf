// When a kernel's snapshot is taken: once it has been idle for a moment, and when the session closes.
import { messageOf } from "../../base/errors.ts";
import type { Kernel } from "./kernel.ts";
import type { KernelParts } from "./parts.ts";
import { Draft, MAX_SNAPSHOT_BYTES } from "./snapshot-file.ts";
import type { Waits } from "./waits.ts";

/** Left for the mark that ends the runtime's records. */
const SPARE_BYTES = 1024;

export class Saver {
  readonly #parts: KernelParts;
  readonly #waits: Waits;
  readonly #warn: (message: string) => void;
  /** The kernel that has run something since its last snapshot began, unless it runs a cell now. */
  #unsaved: Kernel | null = null;
  #timer: NodeJS.Timeout | undefined;
  #saving: Promise<void> | null = null;
  #giveUp: (() => void) | null = null;

  constructor(parts: KernelParts, waits: Waits, warn: (message: string) => void) {
    this.#parts = parts;
    this.#waits = waits;
    this.#warn = warn;
  }

  /** A snapshot that is under way goes on, as it works on a copy. */
  cellBegan(): void {
    this.#unsaved = null;
  }

  becameIdle(kernel: Kernel): void {
    this.#unsaved = kernel;
    this.#timer ??= setTimeout(() => this.#saveIfDue(), this.#waits.idle).unref();
    this.#timer.refresh();
  }

  #saveIfDue(): void {
    const kernel = this.#unsaved;
    if (this.#saving !== null || !kernel?.isRunning) return;
    this.#unsaved = null;
    this.#saving = this.#save(kernel)
      .catch((error) => this.#warn(`The kernel's names were not saved for a restart: ${messageOf(error)}`))
      .finally(() => {
        this.#saving = null;
        if (this.#unsaved !== null) this.#timer?.refresh();
      });
  }

  async #save(kernel: Kernel): Promise<void> {
    const { folder, transport, cellsSoFar } = this.#parts;
    const draft = new Draft(folder);
    try {
      draft.begin({ format: 1, identity: transport.identity, cells: cellsSoFar(), names: kernel.names });
      if (await this.#fill(draft, kernel)) await draft.commit();
    } finally {
      draft.close();
    }
  }

  /** False if the kernel ended, or if a newer snapshot is wanted instead. */
  #fill(draft: Draft, kernel: Kernel): Promise<boolean> {
    return new Promise((resolve, reject) => {
      const fail = (error: unknown): void => {
        reject(error);
        kernel.forget(id);
      };
      const limits = { max_bytes: MAX_SNAPSHOT_BYTES - SPARE_BYTES, seconds: this.#waits.name / 1000 };
      const { id, answer } = kernel.ask({ op: "save", ...limits }, (chunk) => {
        try {
          draft.add(chunk);
        } catch (error) {
          fail(error);
        }
      });
      const timer = setTimeout(() => fail(new Error("it took too long")), this.#waits.snapshot);
      this.#giveUp = () => kernel.forget(id);
      void answer.then((done) => {
        clearTimeout(timer);
        if (done?.error) reject(new Error(done.error));
        else resolve(done !== null);
      });
    });
  }

  /** Resolves when no snapshot is under way. */
  async settled(): Promise<void> {
    await this.#saving;
  }

  /** Saves what is unsaved, at once. */
  async flush(): Promise<void> {
    clearTimeout(this.#timer);
    if (this.#unsaved !== null) this.#giveUp?.();
    await this.#saving;
    this.#saveIfDue();
    await this.#saving;
  }
}
