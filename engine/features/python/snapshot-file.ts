// A kernel's snapshot on the host's disk: one line of JSON, and then bytes that only the runtime reads.
import { closeSync, createReadStream, fsync, openSync, renameSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import * as z from "zod";
import { privateMode } from "../../../model/hosting/access.ts";
import { codeOf } from "../../base/errors.ts";
import { makePrivateFolder } from "../../base/home.ts";
import { parseArguments } from "../../core/tool.ts";
import { LineSplitter } from "./line-splitter.ts";

export const MAX_SNAPSHOT_BYTES = 256 * 1024 * 1024;
const CHUNK_BYTES = 256 * 1024;

const SnapshotHeader = z.object({
  format: z.literal(1),
  /** The identity of the transport under which it was taken. */
  identity: z.string(),
  cells: z.int(),
  /** All names that the kernel had, whether or not they could be saved. */
  names: z.array(z.string()).readonly(),
});
export type SnapshotHeader = z.infer<typeof SnapshotHeader>;

export interface StoredSnapshot {
  header: SnapshotHeader;
  chunks(): AsyncIterable<Buffer>;
}

const fileIn = (folder: string): string => path.join(folder, "kernel.snapshot");

export async function findSnapshot(folder: string): Promise<StoredSnapshot | "none" | "unreadable"> {
  const from = (start: number) => createReadStream(fileIn(folder), { start, highWaterMark: CHUNK_BYTES });
  const splitter = new LineSplitter();
  try {
    for await (const chunk of from(0)) {
      const [line] = splitter.split(chunk);
      if (line === undefined) continue;
      const header = SnapshotHeader.parse(parseArguments(line.kept.toString()));
      return { header, chunks: () => from(line.bytes + 1) };
    }
    return "unreadable";
  } catch (error) {
    return codeOf(error) === "ENOENT" ? "none" : "unreadable";
  }
}

/** Writes a new snapshot, which replaces the last only when it is complete. Only one may be open at a time. */
export class SnapshotWriter {
  readonly #file: string;
  readonly #temporary: string;
  readonly #descriptor: number;
  #bytes = 0;

  /** The temporary file's name is fixed, so that the next save removes one that a crash left. */
  constructor(folder: string) {
    this.#file = fileIn(folder);
    this.#temporary = `${this.#file}.new`;
    makePrivateFolder(folder);
    rmSync(this.#temporary, { force: true });
    this.#descriptor = openSync(this.#temporary, "wx", privateMode("file"));
  }

  begin(header: SnapshotHeader): void {
    writeFileSync(this.#descriptor, `${JSON.stringify(header)}\n`);
  }

  add(chunk: Buffer): void {
    this.#bytes += chunk.length;
    if (this.#bytes > MAX_SNAPSHOT_BYTES) throw new Error("it is over 256 MiB");
    writeFileSync(this.#descriptor, chunk);
  }

  async commit(): Promise<void> {
    await promisify(fsync)(this.#descriptor);
    renameSync(this.#temporary, this.#file);
  }

  close(): void {
    closeSync(this.#descriptor);
    rmSync(this.#temporary, { force: true });
  }
}
