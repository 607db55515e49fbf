// A real pipe for a command's stdout and stderr. Node's own are sockets, on which `> /dev/stderr` fails.

import { randomUUID } from "node:crypto";
import { closeSync, constants, openSync, readSync, rmSync } from "node:fs";
import { Socket, type SocketConstructorOpts } from "node:net";
import path from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { makeFifos } from "./make-fifos.ts";

/** The most that Linux lets a process make a pipe hold. */
const PIPE_CAPACITY = 1024 * 1024;

// Shared, since each read is handled before the next begins.
const readBuffer = Buffer.allocUnsafeSlow(64 * 1024);

export interface OutputPipe {
  /** For the child. The caller closes it once the child has it. */
  writeEnd: number;
  /** Delivers what is in the pipe now. Whatever comes later is read and thrown away. */
  finish(): void;
  close(): void;
}

/** Starting a process blocks this one, so commands that come together start one in each turn of the event loop. */
let lastStart = Promise.resolve();

function openEnds(fifo: string): [number, number] {
  const readEnd = openSync(fifo, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    return [readEnd, openSync(fifo, constants.O_WRONLY)];
  } catch (error) {
    closeSync(readEnd);
    throw error;
  }
}

/** `onOutput` must copy what it keeps. */
export async function openOutputPipe(folder: string, onOutput: (bytes: Buffer) => void): Promise<OutputPipe> {
  lastStart = lastStart.then(() => nextTurn());
  await lastStart;
  const file = path.join(folder, `pipe-${randomUUID()}`);
  try {
    await makeFifos("/", [file]);
    return readFifo(file, onOutput);
  } finally {
    rmSync(file, { force: true });
  }
}

function readWaiting(descriptor: number): number {
  try {
    return readSync(descriptor, readBuffer);
  } catch {
    // The pipe is empty.
    return 0;
  }
}

/** `onOutput` must copy what it keeps. */
export function readFifo(fifo: string, onOutput: (bytes: Buffer) => void): OutputPipe {
  const [readEnd, writeEnd] = openEnds(fifo);
  let finished = false;
  const callback = (length: number): void => {
    if (!finished) onOutput(readBuffer.subarray(0, length));
  };
  const options = { fd: readEnd, readable: true, writable: false, onread: { buffer: readBuffer, callback } };
  const reader = new Socket(options as SocketConstructorOpts).on("error", () => {}).resume();

  return {
    writeEnd,
    finish() {
      // Bounded, because a process left in the background may never stop writing.
      for (let drained = 0; !reader.destroyed && drained < PIPE_CAPACITY; ) {
        const length = readWaiting(readEnd);
        if (length === 0) break;
        callback(length);
        drained += length;
      }
      finished = true;
      reader.unref();
    },
    close: () => void reader.destroy(),
  };
}
