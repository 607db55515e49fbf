// A server as a child process. The SDK's own transport would leave it, and its children, to outlive the engine.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import type { JSONRPCMessage } from "@modelcontextprotocol/sdk/types.js";
import { newLimitMark, spawnMarked } from "../../adapters/process/limit-mark.ts";
import { LF } from "../../adapters/process/newlines.ts";
import { ProcessTree } from "../../adapters/process/process-tree.ts";
import { guard, MARKER, startWatchdog, unguard } from "../../adapters/process/watchdog.ts";
import { ByteQueue } from "../../base/byte-queue.ts";
import { directoryProblem } from "../../base/directory.ts";
import { codeOf, messageOf } from "../../base/errors.ts";
import { waitAtMost } from "../../base/timeout.ts";
import { MAX_MESSAGE_BYTES, TOO_LARGE } from "./bounds.ts";
import { type Channel, messageIn } from "./channel.ts";
import type { Program } from "./plan.ts";

/** Far more than is shown, so that a secret in the part that is shown is whole, and can be hidden. */
const STDERR_KEPT = 64 * 1024;
/** For a server to exit by itself once its input is closed, and for its last output to arrive. */
const PARTING_MS = 300;

let serversStarted = 0;

interface Running {
  child: ChildProcessWithoutNullStreams;
  family: ProcessTree;
  /** Resolves when it has exited and its pipes have closed. */
  closed: Promise<void>;
}

export class StdioChannel implements Channel {
  onmessage?: Channel["onmessage"];
  onclose?: () => void;
  fault: string | null = null;
  stderr = "";
  readonly #program: Program;
  readonly #line = new ByteQueue();
  #running: Running | undefined;
  #ending: Promise<void> | undefined;

  constructor(program: Program) {
    this.#program = program;
  }

  async start(): Promise<void> {
    const { command, args, env, cwd } = this.#program;
    const problem = directoryProblem(cwd);
    if (problem !== null) throw new Error(problem);
    await startWatchdog();
    if (this.fault !== null) throw new Error(this.fault);

    const mark = `server-${++serversStarted}`;
    const limitMark = newLimitMark();
    const child = spawnMarked(limitMark, () =>
      spawn(command, args, { cwd, env: { ...env, [MARKER]: mark }, detached: true }),
    );
    if (child.pid === undefined) {
      const [error] = await once(child, "error");
      const cause = codeOf(error) === "ENOENT" ? "was not found" : `cannot be run (${messageOf(error)})`;
      throw new Error(`the command ${command} ${cause}`);
    }
    const closed = new Promise<void>((resolve) => child.once("close", () => resolve()));
    this.#running = { child, family: new ProcessTree(child.pid, `${MARKER}=${mark}`, limitMark), closed };
    this.#listen(this.#running);
    await guard(child.pid);
  }

  #listen({ child, closed }: Running): void {
    // A pipe breaks because the server has gone, and its exit says more.
    const onBrokenPipe = (): void =>
      void waitAtMost(PARTING_MS, closed).then(() => this.#fail("it closed its pipes"));
    child.stdin.on("error", onBrokenPipe);
    child.stdout.on("end", onBrokenPipe).on("error", onBrokenPipe);
    child.stdout.on("data", (chunk: Buffer) => this.#read(chunk));
    child.stderr.setEncoding("utf8").on("error", () => {});
    child.stderr.on("data", (text: string) => {
      this.stderr = (this.stderr + text).slice(-STDERR_KEPT);
    });
    child.on("exit", (code, signal) =>
      this.#fail(signal === null ? `it exited with code ${code}` : `it was killed by ${signal}`),
    );
  }

  #read(chunk: Buffer): void {
    for (let start = 0; start < chunk.length; ) {
      const newline = chunk.indexOf(LF, start);
      const piece = chunk.subarray(start, newline === -1 ? chunk.length : newline);
      if (this.#line.bytes.length + piece.length > MAX_MESSAGE_BYTES) {
        this.#running?.child.stdout.destroy();
        this.#fail(TOO_LARGE);
        return;
      }
      this.#line.add(piece);
      if (newline === -1) return;

      const message = messageIn(this.#line.bytes.toString());
      this.#line.release(this.#line.bytes.length);
      if (message !== null) this.onmessage?.(message);
      start = newline + 1;
    }
  }

  async send(message: JSONRPCMessage): Promise<void> {
    const stdin = this.#running?.child.stdin;
    // What cannot be sent fails when the channel closes, with the cause.
    if (!stdin?.writable) return;
    if (stdin.writableLength > MAX_MESSAGE_BYTES) this.#fail("it stopped reading its input");
    else stdin.write(`${JSON.stringify(message)}\n`);
  }

  #fail(fault: string): void {
    this.fault ??= fault;
    void this.close();
  }

  close(): Promise<void> {
    return this.end(AbortSignal.abort());
  }

  end(force: AbortSignal): Promise<void> {
    this.fault ??= "it was stopped";
    this.#ending ??= this.#stop(force).then(() => this.onclose?.());
    return this.#ending;
  }

  async #stop(force: AbortSignal): Promise<void> {
    if (this.#running === undefined) return;
    const { child, family, closed } = this.#running;
    child.stdin.end();
    if (!force.aborted) await waitAtMost(PARTING_MS, closed);
    family.signal("SIGTERM");
    await family.ended(force);
    unguard(family.leader);
    await waitAtMost(PARTING_MS, closed);
    for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe.destroy();
  }
}
