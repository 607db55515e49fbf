// Keeps a session supplied with a kernel: it runs cells and calls on one, and replaces one that has ended.
import type { WorkContext } from "../../core/tool.ts";
import type { Catalog } from "../calls/tool-source.ts";
import { Kernel } from "./kernel.ts";
import { OutputRouter } from "./output-router.ts";
import type { KernelParts } from "./parts.ts";
import { callRemote } from "./remote-call.ts";
import { Saver } from "./saver.ts";
import { startKernel } from "./start.ts";
import type { Waits } from "./waits.ts";
import { restoredInWords } from "./words.ts";

const STOPPED_EARLY = "The cell was stopped before it began.";

/** Resolves when the work ends or the signal aborts. The work goes on. */
function untilAborted(work: Promise<unknown>, signal: AbortSignal): Promise<unknown> {
  return new Promise((resolve, reject) => {
    if (signal.aborted) resolve(null);
    signal.addEventListener("abort", resolve);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", resolve));
  });
}

export class KernelManager {
  readonly #parts: KernelParts;
  readonly #waits: Waits;
  readonly #audience = new OutputRouter();
  readonly #saver: Saver;
  readonly #closing = new AbortController();
  /** The latest that was made ready, which may have ended since. */
  #kernel: Kernel | null = null;
  /** The latest that was spawned, which may still be starting. */
  #spawned: Kernel | null = null;
  /** A start outlives a cell that is cancelled, so that a slow restore need not begin again. */
  #starting: Promise<void> | null = null;
  #notice: string | null = null;
  #isInCell = false;

  constructor(parts: KernelParts, waits: Waits) {
    this.#parts = parts;
    this.#waits = waits;
    this.#saver = new Saver(parts, waits, (message) => this.#audience.warn(message));
  }

  get catalog(): Catalog {
    const notes = this.#kernel?.isRunning ? [] : ["the kernel is not running, and any python cell starts it"];
    return { tools: [...(this.#kernel?.functions.values() ?? [])], notes };
  }

  async #start(context: WorkContext): Promise<void> {
    await this.#saver.settled();
    const place = {
      transport: this.#parts.transport,
      services: this.#parts.services,
      firstCallId: context.callId,
    };
    const { kernel, notice } = await startKernel({
      parts: this.#parts,
      waits: this.#waits,
      signal: this.#closing.signal,
      previous: this.#kernel,
      spawn: (launch) => {
        this.#spawned = new Kernel(launch, this.#audience, place);
        return this.#spawned;
      },
    });
    [this.#kernel, this.#notice] = [kernel, notice];
  }

  async #started(context: WorkContext): Promise<Kernel> {
    this.#starting ??= this.#start(context).finally(() => {
      this.#starting = null;
    });
    await untilAborted(this.#starting, context.signal);
    if (this.#kernel === null || context.signal.aborted) throw new Error(STOPPED_EARLY);
    return this.#kernel;
  }

  async runCell(code: string, context: WorkContext): Promise<void> {
    if (context.signal.aborted) throw new Error(STOPPED_EARLY);
    const kernel = this.#kernel?.isRunning ? this.#kernel : await this.#started(context);
    if (this.#notice !== null) context.diagnostic(this.#notice);
    this.#notice = null;

    const { id, answer } = kernel.run({ op: "cell", code, number: this.#parts.cellsSoFar() }, context.callId);
    const interrupt = (): void => kernel.process.send({ op: "interrupt", id });
    const kill = (): void => kernel.process.end("was killed, as a cancelled cell did not stop");
    context.signal.addEventListener("abort", interrupt);
    context.force.addEventListener("abort", kill);
    this.#isInCell = true;
    this.#saver.cellBegan();
    this.#audience.seatCell(context);

    const done = await answer;
    this.#audience.say(done?.text ?? "");
    if (done?.restored) context.diagnostic(restoredInWords(done.restored));
    this.#audience.dismiss(context);
    this.#isInCell = false;
    context.signal.removeEventListener("abort", interrupt);
    context.force.removeEventListener("abort", kill);
    if (done === null)
      throw new Error(`The kernel ${await kernel.process.ended}. The next cell starts a new one.`);
    this.#saver.becameIdle(kernel);
    if (done.error) throw new Error(context.signal.aborted ? "The cell was interrupted." : done.error);
  }

  async call(name: string, input: Record<string, unknown>, context: WorkContext): Promise<void> {
    const kernel = this.#kernel;
    this.#audience.seatCall(context);
    try {
      await callRemote({ kernel, name, input, budgetMs: this.#parts.settings.toolBlockingBudgetMs }, context);
    } finally {
      this.#audience.dismiss(context);
      // The function may have changed the names.
      if (kernel !== null && !this.#isInCell) this.#saver.becameIdle(kernel);
    }
  }

  async #leave(kernel: Kernel): Promise<void> {
    await this.#saver.flush();
    kernel.process.send({ op: "leave" });
    await untilAborted(kernel.process.ended, AbortSignal.timeout(this.#waits.leave));
  }

  async close(force: AbortSignal): Promise<void> {
    this.#closing.abort();
    const kernel = this.#kernel;
    if (kernel?.isRunning && !this.#isInCell && !force.aborted)
      await untilAborted(this.#leave(kernel), force);
    this.#spawned?.process.end("was killed, as the session closed");
    await this.#spawned?.process.ended;
    if (this.#spawned !== null) await untilAborted(this.#spawned.nestedCallsEnded(), force);
    await this.#saver.settled();
  }
}
