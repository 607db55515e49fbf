// Spawns a kernel's process, or the wrapper around it, reads its lines, and cleans up after it.

import { spawn } from "node:child_process";
import { newLimitMark, spawnMarked } from "../../adapters/process/limit-mark.ts";
import { ProcessTree } from "../../adapters/process/process-tree.ts";
import type { Launch, PipedProcess } from "../../adapters/process/transport.ts";
import { guard, MARKER, unguard } from "../../adapters/process/watchdog.ts";
import { waitAtMost } from "../../base/timeout.ts";
import { runtimeSources } from "./bootstrap.ts";
import { LineSplitter, type RawLine } from "./line-splitter.ts";
import { describeExit } from "./messages.ts";
import { HELLO, type HostMessage } from "./protocol.ts";

const QUOTED_LENGTH = 1500;
/** Time for the watcher to kill processes that the host cannot see, and for the last lines to arrive. */
const EXIT_GRACE_MS = 250;
const MAX_UNREAD_MESSAGES = 10_000;

let kernelsStarted = 0;

export class KernelProcess {
  /** False if it ended before its hello. */
  readonly started: Promise<boolean>;
  /** Resolves when all its processes are gone, with the cause, such as "exited with code 1". */
  readonly ended: Promise<string>;
  readonly #child: PipedProcess;
  readonly #splitter = new LineSplitter();
  readonly #ending = new AbortController();
  #cause: string | null = null;
  #gotHello = false;
  #unread = 0;
  /** The end of its stderr, and of whatever came before the hello. */
  #stderrTail = "";

  constructor({ argv: [program, ...args], cwd, env, start }: Launch, onLine: (line: RawLine) => void) {
    const sources = runtimeSources();
    const mark = `kernel-${++kernelsStarted}`;
    const limitMark = newLimitMark();
    const child: PipedProcess =
      start?.() ??
      spawnMarked(limitMark, () =>
        spawn(program, args, { cwd, env: { ...env, [MARKER]: mark }, detached: true }),
      );
    this.#child = child;
    const tree = child.pid === undefined ? null : new ProcessTree(child.pid, `${MARKER}=${mark}`, limitMark);
    // Without the watchdog, the kernel's own watcher still ends it with the engine.
    if (tree !== null) guard(tree.leader).catch(() => {});

    child.on("error", (error: Error) => this.end(`could not be run (${error.message})`));
    child.on("exit", () => this.#ending.abort());
    child.stdin.on("error", () => {});
    child.stderr.setEncoding("utf8").on("data", (text: string) => this.#appendToTail(text));
    this.ended = this.#cleanUp(tree);
    this.started = new Promise((resolve) => {
      void this.ended.then(() => resolve(false));
      child.stdout.on("data", (chunk: Buffer) => {
        for (const line of this.#splitter.split(chunk)) {
          if (this.#cause !== null) return;
          if (this.#gotHello) onLine(line);
          else if (this.#checkHello(line)) resolve(true);
        }
      });
    });
    child.stdin.write(`${JSON.stringify(sources)}\n`);
  }

  /** For a wrapped kernel after its hello. The watchdog could kill the watcher, and only that knows what runs inside. */
  leaveToWatcher(): void {
    if (this.#child.pid !== undefined) unguard(this.#child.pid);
  }

  /** Aborts as soon as the process has exited or is being killed. */
  get ending(): AbortSignal {
    return this.#ending.signal;
  }

  #appendToTail(text: string): void {
    this.#stderrTail = (this.#stderrTail + text).slice(-QUOTED_LENGTH);
  }

  /** Output before the hello comes from the wrapper, such as a login banner. */
  #checkHello({ kept }: RawLine): boolean {
    const text = kept.toString("utf8", 0, QUOTED_LENGTH);
    this.#gotHello = text === HELLO;
    if (this.#gotHello) this.#stderrTail = "";
    else this.#appendToTail(`${text}\n`);
    return this.#gotHello;
  }

  async #cleanUp(tree: ProcessTree | null): Promise<string> {
    const child = this.#child;
    const closed = new Promise((resolve) => child.on("close", resolve));
    await new Promise((resolve) => this.ending.addEventListener("abort", resolve));
    child.stdin.destroy();
    await waitAtMost(EXIT_GRACE_MS, closed);
    if (!this.#gotHello) this.#appendToTail(this.#splitter.unfinished.toString("utf8", 0, QUOTED_LENGTH));
    const tail = this.#stderrTail.trim().toWellFormed();
    const cause = this.#cause ?? describeExit(child.exitCode, child.signalCode);
    this.#cause = cause;
    if (tree !== null) {
      await tree.ended(AbortSignal.abort());
      unguard(tree.leader);
    }
    child.stdout.destroy();
    child.stderr.destroy();
    return tail === "" ? cause : `${cause}, having written ${JSON.stringify(tail)}`;
  }

  /** `onWritten` is called even if the write fails. */
  send(message: HostMessage, onWritten?: () => void): void {
    if (++this.#unread > MAX_UNREAD_MESSAGES) this.end("was killed, as it did not read the host's replies");
    this.#child.stdin.write(`${JSON.stringify(message)}\n`, () => {
      this.#unread -= 1;
      onWritten?.();
    });
  }

  /** Closes its stdin, and then kills whatever is left. Later lines are ignored, and so is a second cause. */
  end(cause: string): void {
    this.#cause ??= cause;
    this.#ending.abort();
  }
}
