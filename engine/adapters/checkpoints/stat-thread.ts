// A thread that shares the lstat calls of a large scan. It works through the files from the last, while the scan
// starts at the first. The scan never waits for it, so if it is slow or fails, that only costs time.
import { Worker } from "node:worker_threads";

const FIELDS = ["ctimeMs", "mtimeMs", "ino", "size", "mode"] as const;
export type Stamp = Record<(typeof FIELDS)[number], number>;

/** `scans[index]` is the scan during which that file was looked at, and its last element the scan that is under way. */
const SCRIPT = `
  const { lstatSync } = require("node:fs");
  const { parentPort, workerData: { paths, fields, stamps, scans } } = require("node:worker_threads");
  parentPort.on("message", (scan) => {
    for (let index = paths.length - 1; index >= 0 && Atomics.load(scans, paths.length) === scan; index--) {
      try {
        const stats = lstatSync(paths[index]);
        for (let field = 0; field < fields.length; field++) stamps[index * fields.length + field] = stats[fields[field]];
        Atomics.store(scans, index, scan);
      } catch {}
    }
  });`;

export class StatThread {
  readonly size: number;
  readonly #worker: Worker;
  readonly #stamps: Float64Array;
  readonly #scans: Int32Array;
  #scan = 0;

  constructor(paths: readonly string[]) {
    this.size = paths.length;
    this.#stamps = new Float64Array(new SharedArrayBuffer(8 * FIELDS.length * paths.length));
    this.#scans = new Int32Array(new SharedArrayBuffer(4 * (paths.length + 1)));
    const workerData = { paths, fields: FIELDS, stamps: this.#stamps, scans: this.#scans };
    this.#worker = new Worker(SCRIPT, { eval: true, execArgv: [], env: {}, workerData });
    this.#worker.on("error", () => {}).unref();
  }

  begin(): void {
    Atomics.store(this.#scans, this.size, ++this.#scan);
    this.#worker.postMessage(this.#scan);
  }

  end(): void {
    Atomics.store(this.#scans, this.size, 0);
  }

  /** Null unless the thread has looked at this file since `begin`. */
  stampOf(index: number): Stamp | null {
    if (Atomics.load(this.#scans, index) !== this.#scan) return null;
    const field = (offset: number): number => this.#stamps[index * FIELDS.length + offset] as number;
    return { ctimeMs: field(0), mtimeMs: field(1), ino: field(2), size: field(3), mode: field(4) };
  }

  close(): void {
    void this.#worker.terminate();
  }
}
