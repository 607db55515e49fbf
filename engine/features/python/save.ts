// Asks a kernel for a snapshot of its names, and writes it to the session's folder.
import type { KernelDeps, KernelTimeouts } from "./deps.ts";
import type { Kernel } from "./kernel.ts";
import { MAX_SNAPSHOT_BYTES, SnapshotWriter } from "./snapshot-file.ts";

/** Room for the marker that ends the runtime's records. */
const END_MARKER_BYTES = 1024;

/** False if the kernel ended, or if the save was cancelled. */
function receiveChunks(
  kernel: Kernel,
  writer: SnapshotWriter,
  timeouts: KernelTimeouts,
  cancel: AbortSignal,
): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const fail = (error: unknown): void => {
      reject(error);
      kernel.forget(id);
    };
    const limits = { max_bytes: MAX_SNAPSHOT_BYTES - END_MARKER_BYTES, seconds: timeouts.perName / 1000 };
    const { id, answer } = kernel.ask({ op: "save", ...limits }, (chunk) => {
      try {
        writer.add(chunk);
      } catch (error) {
        fail(error);
      }
    });
    const timer = setTimeout(() => fail(new Error("it took too long")), timeouts.snapshot);
    cancel.addEventListener("abort", () => kernel.forget(id));
    void answer.then((done) => {
      clearTimeout(timer);
      if (done?.error) reject(new Error(done.error));
      else resolve(done !== null);
    });
  });
}

/** The last snapshot stays in place unless the new one is complete. */
export async function saveKernelSnapshot(
  kernel: Kernel,
  { folder, transport, cellsSoFar }: KernelDeps,
  timeouts: KernelTimeouts,
  cancel: AbortSignal,
): Promise<void> {
  const writer = new SnapshotWriter(folder);
  try {
    writer.begin({ format: 1, identity: transport.identity, cells: cellsSoFar(), names: kernel.names });
    if (await receiveChunks(kernel, writer, timeouts, cancel)) await writer.commit();
  } finally {
    writer.close();
  }
}
