import { closeSync, openSync, readSync, rmSync, writeSync } from "node:fs";
import path from "node:path";
import { privateMode } from "../../../model/hosting/access.ts";
import { artifactShare } from "../../../model/output/stream.ts";
import { makePrivateFolder } from "../../base/home.ts";

const REWRITE_BLOCK_BYTES = 1024 * 1024;
const OVERLAP_BYTES = 64 * 1024;

/** The file that holds a whole output. If a write fails, the file ends there, and `saved` shows that. */
export class Artifact {
  readonly #path: string;
  readonly #maxBytes: number;
  #descriptor: number | null = null;
  #saved = 0;
  #ended = false;

  constructor(file: string, maxBytes: number) {
    this.#path = file;
    this.#maxBytes = maxBytes;
  }

  get saved(): { path: string; bytes: number } | null {
    return this.#saved === 0 ? null : { path: this.#path, bytes: this.#saved };
  }

  /** Writes before it returns, so a command that prints faster than the disk takes is held back. */
  add(bytes: Uint8Array): void {
    const share = artifactShare(this.#maxBytes, this.#saved, bytes.length);
    if (this.#ended || share === 0) return;
    try {
      this.#descriptor ??= this.#create();
      for (let done = 0; done < share; ) {
        const written = writeSync(this.#descriptor, bytes, done, share - done);
        done += written;
        this.#saved += written;
      }
    } catch {
      this.close();
    }
  }

  /** Hands what is saved to `change` in blocks that overlap, and writes back those that it changed in place. */
  rewrite(change: (block: Buffer) => boolean): void {
    if (this.#descriptor === null) return;
    const buffer = Buffer.allocUnsafe(REWRITE_BLOCK_BYTES + OVERLAP_BYTES);
    try {
      for (let at = 0; at < this.#saved; at += REWRITE_BLOCK_BYTES) {
        const block = buffer.subarray(0, readSync(this.#descriptor, buffer, 0, buffer.length, at));
        if (change(block)) writeSync(this.#descriptor, block, 0, block.length, at);
      }
    } catch {
      // A file that could not be rewritten may still hold secrets.
      rmSync(this.#path, { force: true });
      this.#saved = 0;
    }
  }

  #create(): number {
    makePrivateFolder(path.dirname(this.#path));
    return openSync(this.#path, "w+", privateMode("file"));
  }

  close(): void {
    if (this.#descriptor !== null) closeSync(this.#descriptor);
    this.#descriptor = null;
    this.#ended = true;
  }
}
