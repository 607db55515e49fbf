// Named pipes between the engine and a sandbox's processes. Each is used once.

import path from "node:path";
import { makeFifos } from "../process/make-fifos.ts";

/** Starting mkfifo costs as much as a small command does. */
const BATCH = 32;

export class PipePool {
  readonly #folder: string;
  #taken = 0;
  #batch: Promise<unknown> = Promise.resolve();

  /** The folder must be one that the sandbox cannot change. */
  constructor(folder: string) {
    this.#folder = folder;
  }

  async take(): Promise<string> {
    const number = this.#taken++;
    if (number % BATCH === 0) {
      const names = Array.from({ length: BATCH }, (_, index) => `pipe-${number + index}`);
      this.#batch = makeFifos(this.#folder, names);
      // The next pipe then comes from a new batch.
      this.#batch.catch(() => (this.#taken = Math.ceil(this.#taken / BATCH) * BATCH));
    }
    await this.#batch;
    return path.join(this.#folder, `pipe-${number}`);
  }
}
