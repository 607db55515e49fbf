// Keeps the recorded order across jobs and subagents. With no model to wait for, a reply would otherwise come before
// the work that it was written after.
import { LONGEST_TIMER_MS } from "../../base/clock.ts";
import { type Checker, titleOf } from "./checker.ts";
import type { Recording } from "./recording.ts";
import { type LoggedWork, wasCut } from "./work-log.ts";

interface Expected {
  recording: Recording;
  work: LoggedWork;
  time: number;
}

export class Schedule {
  readonly #checker: Checker;
  /** In the order in which they ended. */
  readonly #expected: Expected[];
  readonly #ended = new Set<LoggedWork>();
  readonly #sleepers = new Set<() => void>();
  #next = 0;

  constructor(root: Recording, checker: Checker) {
    this.#checker = checker;
    this.#expected = root.tree
      .flatMap((recording) => [...recording.endTimes].map(([work, time]) => ({ recording, work, time })))
      .filter(({ work }) => work.parent === undefined && !wasCut(work))
      .sort((one, other) => one.time - other.time);
  }

  /** The first piece of work that had ended by then in the recording, and has not in the rerun. */
  awaited(time: number): Expected | undefined {
    const next = this.#expected[this.#next];
    return next !== undefined && next.time < time ? next : undefined;
  }

  markEnded(work: LoggedWork): void {
    this.#ended.add(work);
    for (let next = this.awaited(Infinity); next && this.#ended.has(next.work); next = this.awaited(Infinity))
      this.#next += 1;
    for (const wake of this.#sleepers) wake();
  }

  /** False if nothing ended for that long. */
  #sleep(limitMs: number, signals: AbortSignal[]): Promise<boolean> {
    return new Promise((resolve) => {
      const finish = (isWoken: boolean): void => {
        clearTimeout(timer);
        this.#sleepers.delete(wake);
        for (const signal of signals) signal.removeEventListener("abort", wake);
        resolve(isWoken);
      };
      const wake = (): void => finish(true);
      const timer = setTimeout(() => finish(false), limitMs);
      this.#sleepers.add(wake);
      for (const signal of signals) signal.addEventListener("abort", wake);
    });
  }

  reportUnended({ recording, work }: Expected): void {
    const message = `${titleOf(work)} did not end, and in the recording it did`;
    this.#checker.report(recording, (work.end ?? work).sequence, "status", message);
  }

  /** Waits for the work that had ended by `time`. It may take `jobWaitMs` longer than it took in the recording. */
  async reach(time: number, jobWaitMs: number, signal?: AbortSignal): Promise<void> {
    const signals = [this.#checker.stop.signal, ...(signal ? [signal] : [])];
    for (
      let next = this.awaited(time);
      next && !signals.some(({ aborted }) => aborted);
      next = this.awaited(time)
    ) {
      const limitMs = Math.min(jobWaitMs + (next.work.end?.durationMs ?? 0), LONGEST_TIMER_MS);
      if (!(await this.#sleep(limitMs, signals))) return this.reportUnended(next);
    }
  }
}
