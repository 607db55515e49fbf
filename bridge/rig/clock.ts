// A clock that moves only when it is told to.
import type { Clock } from "../../engine/base/clock.ts";

export class ManualClock implements Clock {
  readonly #timers = new Set<{ at: number; wake(): void }>();
  #now = 0;

  monotonic(): number {
    return this.#now;
  }

  wall(): Date {
    return new Date(this.#now);
  }

  after(ms: number, wake: () => void): () => void {
    const timer = { at: this.#now + ms, wake };
    this.#timers.add(timer);
    return () => void this.#timers.delete(timer);
  }

  /** Infinity if no timer is set. */
  get nextTimer(): number {
    return Math.min(...[...this.#timers].map(({ at }) => at));
  }

  /** Wakes nobody, like a busy process that has yet to look at its timers. */
  slipTo(time: number): void {
    this.#now = Math.max(this.#now, time);
  }

  wakeDue(): void {
    for (const timer of [...this.#timers]) {
      if (timer.at <= this.#now && this.#timers.delete(timer)) timer.wake();
    }
  }
}
