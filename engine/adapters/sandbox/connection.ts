// The engine's end of one running sandbox.

import { type ChildProcess, spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { oneLine } from "../../base/text.ts";
import { waitAtMost } from "../../base/timeout.ts";
import type { CommandEnd } from "../process/command.ts";
import type { HelperReply, HelperRequest, HelperSetup } from "./protocol.ts";

const START_TIMEOUT_MS = 30_000;
/** How long the helper has to answer a kill. A command can stop the helper, and then the whole sandbox is ended. */
const KILL_TIMEOUT_MS = 900;
const END_TIMEOUT_MS = 5000;
const POLL_MS = 2;
const STDERR_TAIL_LENGTH = 1000;
/** The id under which the start is awaited. */
const START_ID = 0;

type WorkRequest = Exclude<HelperRequest, { type: "stop" | "kill" }>;
type WithoutId<Each> = Each extends HelperRequest ? Omit<Each, "id"> : never;

interface Waiter {
  resolve(end: CommandEnd): void;
  reject(error: Error): void;
}

function isAlive(pid: number): boolean {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

/** Null if unknown. Orphans are reparented upwards, so a process's children are read again after its descendants. */
function descendantsOf(pid: number | string): string[] | null {
  try {
    const read = (): string[] =>
      readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").match(/\d+/g) ?? [];
    const below = read().map(descendantsOf);
    return below.includes(null) ? null : [...(below.flat() as string[]), ...read()];
  } catch {
    return null;
  }
}

export class SandboxConnection {
  /** Rejects with the reason why the sandbox did not start. */
  readonly ready: Promise<unknown>;
  readonly #child: ChildProcess;
  readonly #isBubblewrap: boolean;
  readonly #closed: Promise<void>;
  readonly #waiters = new Map<number, Waiter>();
  #lastId = START_ID;
  /** The sandbox's own processes, before any command. */
  #ownProcesses: string[] | null = null;
  #stderrTail = "";
  /** What bwrap writes to descriptor 3. */
  #info = "";
  #ending: Promise<void> | undefined;

  /** `setupFor` gets the id of the process that was started. */
  constructor(
    [program = "", ...args]: string[],
    isBubblewrap: boolean,
    setupFor: (pid: number) => HelperSetup,
  ) {
    // Its environment can be read from inside, so the commands' environment is sent on stdin.
    const child = spawn(program, args, { cwd: "/", env: {}, detached: true, stdio: Array(4).fill("pipe") });
    this.#child = child;
    this.#isBubblewrap = isBubblewrap;
    const [stdin, stdout, stderr, infoPipe] = child.stdio as unknown as [Socket, Socket, Socket, Socket];
    for (const stream of [stdin, stdout, stderr, infoPipe]) stream.on("error", () => {}).unref();
    const appendStderr = (text: string): void => {
      this.#stderrTail = (this.#stderrTail + text).slice(-STDERR_TAIL_LENGTH);
    };
    stderr.setEncoding("utf8").on("data", appendStderr);
    infoPipe.setEncoding("utf8").on("data", (text: string) => (this.#info += text));
    createInterface({ input: stdout })
      .on("line", (line) => {
        try {
          this.#handleReply(JSON.parse(line) as HelperReply);
        } catch {
          // Only a command that has taken over the helper writes anything else.
          void this.end();
        }
      })
      .on("error", () => {});
    stdout.on("close", () => void this.end());
    this.#closed = new Promise((resolve) => {
      child.on("error", (error) => appendStderr(error.message)).on("close", () => resolve());
    });

    const timer = setTimeout(() => {
      appendStderr(`no answer within ${START_TIMEOUT_MS / 1000} s`);
      void this.end();
    }, START_TIMEOUT_MS);
    this.ready = this.#awaitReply(START_ID).finally(() => clearTimeout(timer));
    if (child.pid !== undefined) this.#send(setupFor(child.pid));
  }

  /** True unless it is certain that no command has left anything running. */
  get hasProcesses(): boolean {
    const now = descendantsOf(this.#child.pid ?? 0);
    return now === null || now.some((pid) => !this.#ownProcesses?.includes(pid));
  }

  get isIdle(): boolean {
    return this.#waiters.size === 0 && !this.hasProcesses;
  }

  get hasEnded(): boolean {
    return this.#ending !== undefined;
  }

  #send(message: HelperSetup | HelperRequest): void {
    if (this.#child.stdin?.writable) this.#child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  /** Only while something is awaited does the sandbox keep the engine running. */
  #awaitReply(id: number): Promise<CommandEnd> {
    this.#child.ref();
    return new Promise<CommandEnd>((resolve, reject) => this.#waiters.set(id, { resolve, reject })).finally(
      () => {
        this.#waiters.delete(id);
        if (this.#waiters.size === 0 && !this.hasEnded) this.#child.unref();
      },
    );
  }

  #handleReply(reply: HelperReply): void {
    if (reply.type === "ready") this.#ownProcesses ??= descendantsOf(this.#child.pid ?? 0);
    if (reply.type === "ready")
      this.#waiters.get(START_ID)?.resolve({ code: 0, signal: null, leftovers: [] });
    else if (reply.type === "ended") this.#waiters.get(reply.id)?.resolve(reply.end);
    else this.#waiters.get(reply.id)?.reject(new Error(reply.message));
  }

  /** `stop` sends TERM to the work's processes, and `force` KILL. */
  async request(
    work: WithoutId<WorkRequest>,
    stop: AbortSignal | null,
    force: AbortSignal,
  ): Promise<CommandEnd> {
    if (this.hasEnded) throw new Error("Nothing was run, as the sandbox has ended.");
    const id = ++this.#lastId;
    const finished = new AbortController();
    const when = (signal: AbortSignal | null, act: () => void): void =>
      signal?.aborted ? act() : signal?.addEventListener("abort", act, { signal: finished.signal });
    const answer = this.#awaitReply(id);
    this.#send({ ...work, id });
    when(stop, () => this.#send({ type: "stop", id }));
    when(force, () => {
      this.#send({ type: "kill", id });
      sleep(KILL_TIMEOUT_MS, null, finished).then(() => this.end(), Boolean);
    });
    return answer.finally(() => finished.abort());
  }

  /** Kills every process of the sandbox, and resolves when they are gone. Running work fails with `cause`. */
  end(cause?: string): Promise<void> {
    this.#ending ??= this.#end(cause);
    return this.#ending;
  }

  async #end(cause: string | undefined): Promise<void> {
    const child = this.#child;
    if (this.#isBubblewrap) child.kill("SIGKILL");
    else child.stdio[3]?.destroy();
    child.stdin?.destroy();

    const deadline = performance.now() + END_TIMEOUT_MS;
    await waitAtMost(END_TIMEOUT_MS, this.#closed);
    // The first process of a pid namespace ends last.
    const first = Number(/"child-pid": *(\d+)/.exec(this.#info)?.[1]);
    while (first > 0 && isAlive(first) && performance.now() < deadline) await sleep(POLL_MS);
    child.unref();

    const stderr = oneLine(this.#stderrTail).toWellFormed();
    const detail = stderr === "" ? "" : ` (${stderr})`;
    const lost = `The sandbox ended while this ran${detail}, as it does when a command kills or stops the process lawful-sandbox. All its background processes are gone. The next command gets a new one.`;
    const notStarted = `Nothing was run: the sandbox did not start${detail}. Tell the user, who can check it with "lawful doctor".`;
    for (const [id, { reject }] of this.#waiters)
      reject(new Error(id === START_ID ? notStarted : (cause ?? lost)));
  }
}
