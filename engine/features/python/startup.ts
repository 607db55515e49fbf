// The steps from no kernel to a ready one. The kernel's chart chooses each step, from the result of the last.
import assert from "node:assert";
import { type KernelEvent, mayRestore, type SnapshotOrigin } from "../../../model/python/kernel-lifecycle.ts";
import type { Launch, Transport } from "../../adapters/process/transport.ts";
import { directoryProblem } from "../../base/directory.ts";
import { messageOf } from "../../base/errors.ts";
import type { KernelDeps, KernelTimeouts } from "./deps.ts";
import type { Kernel } from "./kernel.ts";
import { kernelLaunch, kernelVariables } from "./launch.ts";
import { describeNewKernel, SESSION_CLOSED } from "./messages.ts";
import { findSnapshot, type StoredSnapshot } from "./snapshot-file.ts";

interface StartupOptions {
  deps: KernelDeps;
  timeouts: KernelTimeouts;
  /** Aborts when the session closes. */
  signal: AbortSignal;
  previous: Kernel | null;
  spawn(launch: Launch): Kernel;
}

function killAfter<Result>(ms: number, kernel: Kernel, work: Promise<Result>): Promise<Result> {
  const timer = setTimeout(() => kernel.process.end(`gave no answer within ${ms / 1000} s`), ms);
  return work.finally(() => clearTimeout(timer));
}

/** Returns why it failed, or null. */
async function load(
  kernel: Kernel,
  snapshot: StoredSnapshot,
  timeouts: KernelTimeouts,
): Promise<string | null> {
  try {
    for await (const chunk of snapshot.chunks()) {
      const message = { op: "chunk", data: chunk.toString("base64") } as const;
      await new Promise<void>((written) => kernel.process.send(message, written));
    }
  } catch (error) {
    return `it could not be read (${messageOf(error)})`;
  }
  const done = await kernel.ask({ op: "restore", seconds: timeouts.perName / 1000 }).answer;
  if (done === null) return `the kernel that was loading it ${await kernel.process.ended}`;
  return done.error ? `it is damaged (${done.error})` : null;
}

function originOf({ header }: StoredSnapshot, { identity }: Transport): SnapshotOrigin {
  if (header.identity === identity) return "same_transport";
  return header.identity === "local" ? "host" : "other_transport";
}

export class Startup {
  /** Settled by `succeed` or `fail`. */
  readonly ready: Promise<void>;
  readonly #options: StartupOptions;
  readonly #cellsBefore: number;
  #settle = { resolve: () => {}, reject: (_error: unknown) => {} };
  /** Without a failed step, a startup fails only because the session closes. */
  #error: unknown = new Error(SESSION_CLOSED);
  #previousEnd: string | null = null;
  #started: { launch: Launch; kernel: Kernel } | null = null;
  #snapshot: StoredSnapshot | null = null;
  #restoreProblem: string | null = null;

  constructor(options: StartupOptions) {
    this.#options = options;
    this.#cellsBefore = options.deps.cellsSoFar() - 1;
    this.ready = new Promise((resolve, reject) => {
      this.#settle = { resolve, reject };
    });
  }

  async #spawn(launch: Launch): Promise<void> {
    const { deps, timeouts, signal, spawn } = this.#options;
    signal.throwIfAborted();
    const problem = directoryProblem(launch.cwd);
    if (problem !== null) throw new Error(`Nothing was run: ${problem}.`);
    const start = await deps.transport.sandbox?.prepareSpawn(launch.argv, await kernelVariables(deps));
    signal.throwIfAborted();
    const kernel = spawn({ ...launch, start });
    if (!(await killAfter(timeouts.start, kernel, kernel.process.started))) {
      const cause = await kernel.process.ended;
      throw new Error(`Nothing was run, as the kernel did not start: it ${cause}. Use the other tools.`);
    }
    if (deps.transport.isWrapped) kernel.process.leaveToWatcher();
    this.#started = { launch, kernel };
  }

  #failed(error: unknown): KernelEvent {
    this.#error = error;
    return "START_FAILED";
  }

  async start(): Promise<KernelEvent> {
    const { deps, previous, signal } = this.#options;
    try {
      this.#previousEnd = previous && (await previous.process.ended);
      await this.#spawn(await kernelLaunch(deps, signal));
    } catch (error) {
      return this.#failed(error);
    }
    const found = await findSnapshot(deps.folder);
    if (found === "unreadable") this.#restoreProblem = "it cannot be read";
    if (typeof found === "string") return "STARTED";

    this.#snapshot = found;
    if (mayRestore(originOf(found, deps.transport), deps.transport.sandbox !== undefined))
      return "SNAPSHOT_FOUND";
    this.#restoreProblem = "it was taken under another transport";
    return "STARTED";
  }

  async restore(): Promise<KernelEvent> {
    assert(this.#started !== null && this.#snapshot !== null);
    const { kernel } = this.#started;
    const { timeouts } = this.#options;
    this.#restoreProblem = await killAfter(timeouts.snapshot, kernel, load(kernel, this.#snapshot, timeouts));
    return kernel.isRunning ? "RESTORE_ENDED" : "RESTORE_CRASHED";
  }

  startEmpty(): Promise<KernelEvent> {
    assert(this.#started !== null);
    return this.#spawn(this.#started.launch).then(
      () => "STARTED",
      (error) => this.#failed(error),
    );
  }

  /** Returns the kernel, and what to tell the model about it. A session's first cell is told nothing. */
  succeed(): { kernel: Kernel; notice: string | null } {
    assert(this.#started !== null);
    this.#settle.resolve();
    const { kernel } = this.#started;
    const { previous } = this.#options;
    const [header, problem] = [this.#snapshot?.header, this.#restoreProblem];
    if (this.#cellsBefore <= 0 && header === undefined && problem === null && previous === null)
      return { kernel, notice: null };

    const { deferred = { modules: [], names: [] } } = kernel;
    const kept = new Set([...kernel.names, ...deferred.names]);
    const known = new Set([...(header?.names ?? []), ...(previous?.names ?? [])]);
    const notice = describeNewKernel({
      cause: this.#previousEnd,
      problem,
      cellsSaved: header?.cells ?? null,
      cellsBefore: this.#cellsBefore,
      restored: kernel.names,
      lost: [...known].filter((name) => !kept.has(name)),
      deferred,
    });
    return { kernel, notice };
  }

  fail(): void {
    this.#settle.reject(this.#error);
  }
}
