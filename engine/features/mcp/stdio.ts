// A server as a child process. With the SDK's own transport, it and its children could outlive the engine.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { newLimitMark, spawnMarked } from "../../adapters/process/limit-mark.ts";
import { LF } from "../../adapters/process/newlines.ts";
import { ProcessTree } from "../../adapters/process/process-tree.ts";
import { guard, MARKER, startWatchdog, unguard } from "../../adapters/process/watchdog.ts";
import { ByteQueue } from "../../base/byte-queue.ts";
import { directoryProblem } from "../../base/directory.ts";
import { codeOf, messageOf } from "../../base/errors.ts";
import { waitAtMost } from "../../base/timeout.ts";
import { type Channel, parseMessage } from "./channel.ts";
import { MAX_MESSAGE_BYTES, TOO_LARGE } from "./limits.ts";
import type { StdioTarget } from "./plan.ts";
import type { JSONRPCMessage } from "./sdk.ts";

/** Far more than an error quotes, so that a secret in the quoted part is complete and can be masked. */
const STDERR_BUFFER_LENGTH = 64 * 1024;
/** Time for a server to exit by itself once its input is closed, and for its last output to arrive. */
const SHUTDOWN_GRACE_MS = 300;

let serversStarted = 0;

interface Running {
  child: ChildProcessWithoutNullStreams;
  tree: ProcessTree;
  /** Resolves when it has exited and its pipes have closed. */
  closed: Promise<void>;
}

export class StdioChannel implements Channel {
  onmessage?: Channel["onmessage"];
  onclose?: () => void;
  failure: string | null = null;
  stderr = "";
  readonly #target: StdioTarget;
  readonly #line = new ByteQueue();
  #running: Running | undefined;
  #ending: Promise<void> | undefined;

  constructor(target: StdioTarget) {
    this.#target = target;
  }

  async start(): Promise<void> {
    const { command, args, env, cwd } = this.#target;
    const problem = directoryProblem(cwd);
    if (problem !== null) throw new Error(problem);
    await startWatchdog();
    if (this.failure !== null) throw new Error(this.failure);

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
    this.#running = { child, tree: new ProcessTree(child.pid, `${MARKER}=${mark}`, limitMark), closed };
    this.#listen(this.#running);
    await guard(child.pid);
  }

  #listen({ child, closed }: Running): void {
    // A broken pipe usually means that the server exited, and its exit status makes a better message.
    const onBrokenPipe = (): void =>
      void waitAtMost(SHUTDOWN_GRACE_MS, closed).then(() => this.#fail("it closed its pipes"));
    child.stdin.on("error", onBrokenPipe);
    child.stdout.on("end", onBrokenPipe).on("error", onBrokenPipe);
    child.stdout.on("data", (chunk: Buffer) => this.#read(chunk));
    child.stderr.setEncoding("utf8").on("error", () => {});
    child.stderr.on("data", (text: string) => {
      this.stderr = (this.stderr + text).slice(-STDERR_BUFFER_LENGTH);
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

      const message = parseMessage(this.#line.bytes.toString());
      this.#line.release(this.#line.bytes.length);
      if (message !== null) this.onmessage?.(message);
      start = newline + 1;
    }
  }

  async send(message: JSONRPCMessage): Promise<void> {
    const stdin = this.#running?.child.stdin;
    // The channel is closing. The request fails when it has closed, with the reason.
    if (!stdin?.writable) return;
    if (stdin.writableLength > MAX_MESSAGE_BYTES) this.#fail("it stopped reading its input");
    else stdin.write(`${JSON.stringify(message)}\n`);
  }

  #fail(failure: string): void {
    this.failure ??= failure;
    void this.close();
  }

  close(): Promise<void> {
    return this.end(AbortSignal.abort());
  }

  end(force: AbortSignal): Promise<void> {
    this.failure ??= "it was stopped";
    this.#ending ??= this.#stop(force).then(() => this.onclose?.());
    return this.#ending;
  }

  async #stop(force: AbortSignal): Promise<void> {
    if (this.#running === undefined) return;
    const { child, tree, closed } = this.#running;
    child.stdin.end();
    if (!force.aborted) await waitAtMost(SHUTDOWN_GRACE_MS, closed);
    tree.signal("SIGTERM");
    await tree.ended(force);
    unguard(tree.leader);
    await waitAtMost(SHUTDOWN_GRACE_MS, closed);
    for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe.destroy();
  }
}
