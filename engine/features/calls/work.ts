// One running call or job: it runs the tool, stops it, and says once how it ended.

import { messageOf } from "../../base/errors.ts";
import { clip } from "../../base/text.ts";
import { Refusal } from "../../core/tool.ts";
import { MAX_MESSAGE_LENGTH, Reports, type WorkEnding, type WorkOrder, type WorkReport } from "./reports.ts";

export class Work {
  readonly #order: WorkOrder;
  readonly #reports: Reports;
  readonly #stop = new AbortController();
  readonly #force = new AbortController();
  readonly #wait = new AbortController();
  #abandonment: NodeJS.Timeout | undefined;

  constructor(order: WorkOrder) {
    this.#order = order;
    this.#reports = new Reports(order);
  }

  async run(): Promise<void> {
    const { tool, input, place } = this.#order;
    try {
      if (tool === undefined) throw new Error("This tool is not available in this run. Use the others.");
      const context = {
        ...place,
        ...this.#reports.reporters(),
        signal: this.#stop.signal,
        force: this.#force.signal,
        waitExpired: this.#wait.signal,
      };
      this.#end({ kind: "returned", exitCode: await tool.run(input, context) });
    } catch (error) {
      const refusal = error instanceof Refusal && { barrier: error.barrier };
      const message = place.rewritePaths?.(messageOf(error)) ?? messageOf(error);
      // Masked before it is cut, as half of a secret would not be found.
      this.#end({
        kind: "threw",
        error: clip(place.secrets.refreshed().hide(message), MAX_MESSAGE_LENGTH),
        ...refusal,
      });
    }
  }

  #end(ending: WorkEnding): void {
    clearTimeout(this.#abandonment);
    const how = { threw: ending.kind === "threw", aborted: this.#stop.signal.aborted };
    if (this.#reports.settle(how)) this.#order.onEnd(ending);
  }

  report(): WorkReport {
    return this.#reports.soFar();
  }

  expireWait(): void {
    this.#wait.abort();
  }

  stop(): void {
    this.#stop.abort();
  }

  /** Code in this process cannot be killed, so a tool that still does not end is left behind. */
  kill(): void {
    this.#stop.abort();
    this.#force.abort();
    if (this.#reports.isSettled) return;
    const ending = { kind: "threw", error: "It did not stop when asked, and was left behind." } as const;
    this.#abandonment ??= setTimeout(() => this.#end(ending), this.#order.tool?.killWaitMs ?? 0);
  }
}
