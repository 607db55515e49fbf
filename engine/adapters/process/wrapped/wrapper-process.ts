// The host's end of one wrapped command: the wrapper's process, which the engine can signal and wait for.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync } from "node:fs";
import type { Socket } from "node:net";
import { messageOf } from "../../../base/errors.ts";
import { oneLine } from "../../../base/text.ts";
import { waitAtMost } from "../../../base/timeout.ts";
import { type OutputPipe, openOutputPipe } from "../output-pipe.ts";
import type { Launch } from "../transport.ts";

/** From the end of stdin until the wrapper is killed. It is less than the `bash` tool's wait after KILL. */
const HANG_UP_MS = 700;
/** For the end of stderr, which a child of the wrapper may hold open. */
const STDERR_WAIT_MS = 100;
const STDERR_TAIL_LENGTH = 1000;

export class WrapperProcess {
  readonly pid: number;
  /** Resolves once it has exited and its output is delivered. */
  readonly exited: Promise<void>;
  readonly #child: ChildProcess;
  readonly #pipe: OutputPipe;
  readonly #stderrClosed: Promise<unknown>;
  #stderrTail = "";

  /** `folder` is a private one, and `onOutput` must copy what it keeps. */
  static async start(launch: Launch, folder: string, onOutput: (bytes: Buffer) => void) {
    const [program, ...args] = launch.argv;
    const { cwd, env } = launch;
    const pipe = await openOutputPipe(folder, onOutput);
    try {
      const child = spawn(program, args, {
        cwd,
        env,
        detached: true,
        stdio: ["pipe", pipe.writeEnd, "pipe"],
      });
      if (child.pid === undefined) throw (await once(child, "error"))[0];
      return new WrapperProcess(child, child.pid, pipe);
    } catch (error) {
      pipe.close();
      throw new Error(
        `Nothing was run: the transport could not be started (${messageOf(error)}). Tell the user.`,
      );
    } finally {
      closeSync(pipe.writeEnd);
    }
  }

  private constructor(child: ChildProcess, pid: number, pipe: OutputPipe) {
    this.pid = pid;
    this.#child = child;
    this.#pipe = pipe;
    child.stdin?.on("error", () => {});
    child.stderr?.setEncoding("utf8").on("error", () => {});
    child.stderr?.on("data", (text: string) => {
      this.#stderrTail = (this.#stderrTail + text).slice(-STDERR_TAIL_LENGTH);
    });
    this.#stderrClosed = new Promise((resolve) => child.stderr?.on("close", resolve));
    this.exited = new Promise((resolve) => {
      child.on("exit", () => {
        pipe.finish();
        pipe.close();
        this.detach();
        resolve();
      });
    });
  }

  get #hasExited(): boolean {
    return this.#child.exitCode !== null || this.#child.signalCode !== null;
  }

  send(text: string): void {
    if (this.#child.stdin?.writable) this.#child.stdin.write(text);
  }

  kill(): void {
    try {
      if (!this.#hasExited) process.kill(-this.pid, "SIGKILL");
    } catch {
      // It runs as another user, as sudo does. The end of stdin still reaches it.
    }
    this.#child.stdin?.destroy();
  }

  /** Ends stdin, at which the far side kills all that it runs. A wrapper that does not exit then is killed. */
  async hangUp(): Promise<void> {
    this.#child.stdin?.end();
    await waitAtMost(HANG_UP_MS, this.exited);
    this.kill();
  }

  /** From here on its output is thrown away, and it does not keep the engine running. */
  detach(): void {
    if (!this.#hasExited) this.#pipe.finish();
    this.#child.unref();
    for (const stream of [this.#child.stdin, this.#child.stderr]) (stream as Socket).unref();
  }

  /** Waits for its exit, and hangs up at `forced`. */
  async ended(forced: Promise<void>): Promise<void> {
    this.#child.ref();
    await Promise.race([this.exited, forced]);
    await this.hangUp();
  }

  /** How it exited, and the end of its stderr. */
  async exitSummary(): Promise<string> {
    await waitAtMost(STDERR_WAIT_MS, this.#stderrClosed);
    const { exitCode, signalCode } = this.#child;
    const how = signalCode === null ? `exit code ${exitCode}` : `killed by ${signalCode}`;
    return [how, oneLine(this.#stderrTail).toWellFormed()].filter(Boolean).join(": ");
  }
}
