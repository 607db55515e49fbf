// The process that is a kernel, or the wrapper around one: its start, its lines and its end.

import { spawn } from "node:child_process";
import { newLimitMark, spawnMarked } from "../../adapters/process/limit-mark.ts";
import { ProcessTree } from "../../adapters/process/process-tree.ts";
import type { Launch, PipedProcess } from "../../adapters/process/transport.ts";
import { guard, MARKER, unguard } from "../../adapters/process/watchdog.ts";
import { waitAtMost } from "../../base/timeout.ts";
import { runtimeSources } from "./bootstrap.ts";
import { HELLO, type Order } from "./protocol.ts";
import { type Line, Splitter } from "./splitter.ts";
import { exitInWords } from "./words.ts";

const QUOTED_LENGTH = 1500;
/** For the watcher to kill what the host cannot see, and for the last lines to arrive. */
const MOMENT_MS = 250;
const MAX_UNREAD_ORDERS = 10_000;

let kernelsStarted = 0;

export class KernelProcess {
  /** False if it ended before its hello. */
  readonly started: Promise<boolean>;
  /** Why it ended, as words that follow "it", once nothing of it is left. */
  readonly ended: Promise<string>;
  readonly #child: PipedProcess;
  readonly #splitter = new Splitter();
  readonly #ending = new AbortController();
  #cause: string | null = null;
  #hasGreeted = false;
  #unread = 0;
  /** The end of its stderr, and of whatever came before the hello. */
  #said = "";

  constructor({ argv: [program, ...args], cwd, env, start }: Launch, onLine: (line: Line) => void) {
    const sources = runtimeSources();
    const mark = `kernel-${++kernelsStarted}`;
    const limitMark = newLimitMark();
    const child: PipedProcess =
      start?.() ??
      spawnMarked(limitMark, () =>
        spawn(program, args, { cwd, env: { ...env, [MARKER]: mark }, detached: true }),
      );
    this.#child = child;
    const family =
      child.pid === undefined ? null : new ProcessTree(child.pid, `${MARKER}=${mark}`, limitMark);
    // Without the watchdog, the kernel's own watcher still ends it with the engine.
    if (family !== null) guard(family.leader).catch(() => {});

    child.on("error", (error: Error) => this.end(`could not be run (${error.message})`));
    child.on("exit", () => this.#ending.abort());
    child.stdin.on("error", () => {});
    child.stderr.setEncoding("utf8").on("data", (text: string) => this.#note(text));
    this.ended = this.#clearAway(family);
    this.started = new Promise((resolve) => {
      void this.ended.then(() => resolve(false));
      child.stdout.on("data", (chunk: Buffer) => {
        for (const line of this.#splitter.split(chunk)) {
          if (this.#cause !== null) return;
          if (this.#hasGreeted) onLine(line);
          else if (this.#greets(line)) resolve(true);
        }
      });
    });
    child.stdin.write(`${JSON.stringify(sources)}\n`);
  }

  /** For a wrapper that has greeted. The watchdog could kill the watcher, which alone knows what runs inside. */
  leaveToWatcher(): void {
    if (this.#child.pid !== undefined) unguard(this.#child.pid);
  }

  /** Aborts as soon as it is known to be of no more use. */
  get ending(): AbortSignal {
    return this.#ending.signal;
  }

  #note(text: string): void {
    this.#said = (this.#said + text).slice(-QUOTED_LENGTH);
  }

  /** What comes before the hello is not the runtime's, but a login banner or the like. */
  #greets({ kept }: Line): boolean {
    const text = kept.toString("utf8", 0, QUOTED_LENGTH);
    this.#hasGreeted = text === HELLO;
    if (this.#hasGreeted) this.#said = "";
    else this.#note(`${text}\n`);
    return this.#hasGreeted;
  }

  async #clearAway(family: ProcessTree | null): Promise<string> {
    const child = this.#child;
    const closed = new Promise((resolve) => child.on("close", resolve));
    await new Promise((resolve) => this.ending.addEventListener("abort", resolve));
    child.stdin.destroy();
    await waitAtMost(MOMENT_MS, closed);
    if (!this.#hasGreeted) this.#note(this.#splitter.unfinished.toString("utf8", 0, QUOTED_LENGTH));
    const said = this.#said.trim().toWellFormed();
    const cause = this.#cause ?? exitInWords(child.exitCode, child.signalCode);
    this.#cause = cause;
    if (family !== null) {
      await family.ended(AbortSignal.abort());
      unguard(family.leader);
    }
    child.stdout.destroy();
    child.stderr.destroy();
    return said === "" ? cause : `${cause}, having written ${JSON.stringify(said)}`;
  }

  /** `onWritten` is called even if it could not be. */
  send(order: Order, onWritten?: () => void): void {
    if (++this.#unread > MAX_UNREAD_ORDERS) this.end("was killed, as it did not read the host's replies");
    this.#child.stdin.write(`${JSON.stringify(order)}\n`, () => {
      this.#unread -= 1;
      onWritten?.();
    });
  }

  /** Closes its stdin, and then kills whatever is left. No further line is heard. The first cause stands. */
  end(cause: string): void {
    this.#cause ??= cause;
    this.#ending.abort();
  }
}
