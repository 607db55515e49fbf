// One running call or job: it runs the tool, stops it, and says once how it ended.

import { messageOf } from "../../base/errors.ts";
import { clip } from "../../base/text.ts";
import { Refusal } from "../../core/tool.ts";
import {
  MAX_MESSAGE_LENGTH,
  type WorkEnding,
  type WorkOptions,
  type WorkReport,
  WorkReporter,
} from "./reporter.ts";

export class Work {
  readonly #options: WorkOptions;
  readonly #reporter: WorkReporter;
  readonly #stop = new AbortController();
  readonly #force = new AbortController();
  readonly #wait = new AbortController();
  #abandonment: NodeJS.Timeout | undefined;

  constructor(options: WorkOptions) {
    this.#options = options;
    this.#reporter = new WorkReporter(options);
  }

  async run(): Promise<void> {
    const { tool, input, context: shared } = this.#options;
    try {
      if (tool === undefined) throw new Error("This tool is not available in this run. Use the others.");
      const context = {
        ...shared,
        ...this.#reporter.reporters(),
        signal: this.#stop.signal,
        force: this.#force.signal,
        waitExpired: this.#wait.signal,
      };
      const exitCode = await tool.run(input, context);
      if (this.#reporter.imagesMade) await this.#reporter.imagesMade;
      this.#end({ kind: "returned", exitCode });
    } catch (error) {
      if (this.#reporter.imagesMade) await this.#reporter.imagesMade;
      const refusal = error instanceof Refusal && { barrier: error.barrier };
      const message = shared.rewritePaths?.(messageOf(error)) ?? messageOf(error);
      // Masked before it is cut, as half of a secret would not be found.
      this.#end({
        kind: "threw",
        error: clip(shared.secrets.refreshed().hide(message), MAX_MESSAGE_LENGTH),
        ...refusal,
      });
    }
  }

  #end(ending: WorkEnding): void {
    clearTimeout(this.#abandonment);
    const how = { threw: ending.kind === "threw", aborted: this.#stop.signal.aborted };
    if (this.#reporter.settle(how)) this.#options.onEnd(ending);
  }

  report(): WorkReport {
    return this.#reporter.soFar();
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
    if (this.#reporter.isSettled) return;
    const ending = { kind: "threw", error: "It did not stop when asked, and was left behind." } as const;
    this.#abandonment ??= setTimeout(() => this.#end(ending), this.#options.tool?.killWaitMs ?? 0);
  }
}
