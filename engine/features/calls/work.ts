// One running call or job: it runs the tool, stops it, and says once how it ended.

import type { RefusalFacts } from "../../../model/session/schema/facts.ts";
import { messageOf } from "../../base/errors.ts";
import { clip } from "../../base/text.ts";
import { Refusal, type Tool, type ToolEnvironment, type WorkContext } from "../../core/tool.ts";
import { type Change, MAX_MESSAGE_LENGTH, Reports, type WorkReport } from "./reports.ts";

export type WorkEnding =
  { kind: "returned"; exitCode: number | null } | { kind: "threw"; error: string; barrier?: RefusalFacts };

export interface WorkOrder {
  tool: Pick<Tool, "run" | "killWaitMs" | "printsToTerminal"> | undefined;
  input: unknown;
  earlierAttempts: number;
  artifactPath: string;
  artifactMaxBytes: number;
  /** A subagent's report is kept as its model wrote it, since code may write it to a file. */
  isFromModel?: boolean;
  place: ToolEnvironment & Pick<WorkContext, "callId" | "limits">;
  onChange(change: Change): void;
  onEnd(ending: WorkEnding): void;
}

export class Work {
  readonly #order: WorkOrder;
  readonly #reports: Reports;
  readonly #stop = new AbortController();
  readonly #force = new AbortController();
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
      };
      this.#end({ kind: "returned", exitCode: await tool.run(input, context) });
    } catch (error) {
      const refusal = error instanceof Refusal && { barrier: error.barrier };
      const message = place.mounts?.inOwnTerms(messageOf(error)) ?? messageOf(error);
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
