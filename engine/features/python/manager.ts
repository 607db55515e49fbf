// Runs a session's cells and remote calls. It performs the actions of the kernel's chart, and reports their results.
import assert from "node:assert";
import { once } from "node:events";
import {
  acceptsCell,
  type KernelAction,
  type KernelEvent,
  type KernelState,
  kernelStep,
} from "../../../model/python/kernel-lifecycle.ts";
import { messageOf } from "../../base/errors.ts";
import { waitAtMost } from "../../base/timeout.ts";
import type { WorkContext } from "../../core/tool.ts";
import type { Catalog } from "../calls/tool-source.ts";
import type { KernelDeps, KernelTimeouts } from "./deps.ts";
import { Kernel } from "./kernel.ts";
import { describeRestored, SESSION_CLOSED } from "./messages.ts";
import { OutputRouter } from "./output-router.ts";
import { callRemote } from "./remote-call.ts";
import { saveKernelSnapshot } from "./save.ts";
import { Startup } from "./startup.ts";

const STOPPED_EARLY = "The cell was stopped before it began.";

/** Resolves when the work ends or the signal aborts. It does not stop the work. */
function untilAborted(work: Promise<unknown>, signal: AbortSignal): Promise<unknown> {
  return new Promise((resolve, reject) => {
    if (signal.aborted) resolve(null);
    signal.addEventListener("abort", resolve);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", resolve));
  });
}

export class KernelManager {
  readonly #deps: KernelDeps;
  readonly #timeouts: KernelTimeouts;
  readonly #router = new OutputRouter();
  readonly #killed = new AbortController();
  #state: KernelState = "stopped";
  #isClosing = false;
  /** The latest kernel that became ready. It may have ended since. */
  #kernel: Kernel | null = null;
  /** The latest kernel that was spawned. It may still be starting. */
  #spawned: Kernel | null = null;
  /** A start outlives a cancelled cell, so that a slow restore need not begin again. */
  #startup: Startup | null = null;
  /** Tells the next cell that its kernel is new, and what was lost. */
  #notice: string | null = null;
  #idleTimer: NodeJS.Timeout | undefined;
  #save: { done: Promise<void>; cancel: AbortController } | null = null;

  readonly #actions: Record<KernelAction, () => void> = {
    start: () => this.#report(this.#startup?.start()),
    restore: () => this.#report(this.#startup?.restore()),
    start_empty: () => this.#report(this.#startup?.startEmpty()),
    report_ready: () => this.#adoptKernel(),
    report_failure: () => {
      this.#startup?.fail();
      this.#startup = null;
    },
    start_idle_timer: () => {
      this.#idleTimer ??= setTimeout(() => this.#send("IDLE_TIMEOUT"), this.#timeouts.idle).unref();
      this.#idleTimer.refresh();
    },
    save: () => this.#beginSave(),
    cancel_save: () => this.#save?.cancel.abort(),
    ask_to_exit: () => {
      const { process } = this.#current;
      process.send({ op: "shutdown" });
      this.#report(waitAtMost(this.#timeouts.exit, process.ended).then(() => "EXIT_TIMEOUT"));
    },
    kill: () => {
      clearTimeout(this.#idleTimer);
      this.#spawned?.process.end("was killed, as the session closed");
      this.#killed.abort();
    },
  };

  constructor(deps: KernelDeps, timeouts: KernelTimeouts) {
    this.#deps = deps;
    this.#timeouts = timeouts;
  }

  get catalog(): Catalog {
    const notes = this.#kernel?.isRunning ? [] : ["the kernel is not running, and any python cell starts it"];
    return { tools: [...(this.#kernel?.functions.values() ?? [])], notes };
  }

  get #current(): Kernel {
    assert(this.#kernel !== null);
    return this.#kernel;
  }

  #send(event: KernelEvent): void {
    const { state, actions } = kernelStep(this.#state, event);
    this.#state = state;
    for (const action of actions) this.#actions[action]();
  }

  /** An event of a kernel that has been replaced says nothing about the current one. */
  #sendFrom(kernel: Kernel | null, event: KernelEvent): void {
    if (kernel === this.#kernel) this.#send(event);
  }

  #report(result: Promise<KernelEvent> | undefined): void {
    void result?.then((event) => this.#send(event));
  }

  #adoptKernel(): void {
    assert(this.#startup !== null);
    const { kernel, notice } = this.#startup.succeed();
    [this.#kernel, this.#notice, this.#startup] = [kernel, notice, null];
    const onExit = (): void => this.#sendFrom(kernel, "EXITED");
    if (kernel.isRunning) kernel.process.ending.addEventListener("abort", onExit);
    else onExit();
  }

  #beginSave(): void {
    const cancel = new AbortController();
    const done = saveKernelSnapshot(this.#current, this.#deps, this.#timeouts, cancel.signal)
      .catch((error) =>
        this.#router.warn(`The kernel's names were not saved for a restart: ${messageOf(error)}`),
      )
      .then(() => this.#send("SAVE_ENDED"));
    this.#save = { done, cancel };
  }

  async #waitForKernel({ callId, signal }: WorkContext): Promise<void> {
    if (this.#isClosing) throw new Error(SESSION_CLOSED);
    const { transport, services } = this.#deps;
    this.#startup ??= new Startup({
      deps: this.#deps,
      timeouts: this.#timeouts,
      signal: this.#killed.signal,
      previous: this.#kernel,
      spawn: (launch) => {
        this.#spawned = new Kernel(launch, this.#router, { transport, services, firstCallId: callId });
        return this.#spawned;
      },
    });
    this.#send("START");
    await untilAborted(this.#startup.ready, signal);
    if (signal.aborted) throw new Error(STOPPED_EARLY);
  }

  async runCell(code: string, context: WorkContext): Promise<void> {
    if (context.signal.aborted) throw new Error(STOPPED_EARLY);
    if (!acceptsCell(this.#state)) await this.#waitForKernel(context);
    const kernel = this.#current;
    if (this.#notice !== null) context.diagnostic(this.#notice);
    this.#notice = null;

    this.#send("CELL_STARTED");
    const { id, answer } = kernel.run({ op: "cell", code, number: this.#deps.cellsSoFar() }, context.callId);
    const interrupt = (): void => kernel.process.send({ op: "interrupt", id });
    const kill = (): void => kernel.process.end("was killed, as a cancelled cell did not stop");
    context.signal.addEventListener("abort", interrupt);
    context.force.addEventListener("abort", kill);
    this.#router.attachCell(context);

    const done = await answer;
    this.#router.outputOnNewLine(done?.text ?? "");
    if (done?.restored) context.diagnostic(describeRestored(done.restored));
    this.#router.detach(context);
    context.signal.removeEventListener("abort", interrupt);
    context.force.removeEventListener("abort", kill);
    this.#sendFrom(kernel, "CELL_ENDED");
    if (done === null)
      throw new Error(`The kernel ${await kernel.process.ended}. The next cell starts a new one.`);
    if (done.error) throw new Error(context.signal.aborted ? "The cell was interrupted." : done.error);
  }

  async call(name: string, input: Record<string, unknown>, context: WorkContext): Promise<void> {
    const kernel = this.#kernel;
    this.#router.attachCall(context);
    try {
      await callRemote({ kernel, name, input, budgetMs: this.#deps.settings.toolBlockingBudgetMs }, context);
    } finally {
      this.#router.detach(context);
      this.#sendFrom(kernel, "CALL_ENDED");
    }
  }

  async close(force: AbortSignal): Promise<void> {
    this.#isClosing = true;
    if (!force.aborted) this.#send("CLOSE");
    if (this.#state !== "closed") await untilAborted(once(this.#killed.signal, "abort"), force);
    this.#send("KILL");
    await this.#spawned?.process.ended;
    if (this.#spawned !== null) await untilAborted(this.#spawned.nestedCallsEnded(), force);
    await this.#save?.done;
  }
}
