/** Time, as an argument, so that a test can control it. */
export interface Clock {
  /** Whole milliseconds that never go back. */
  monotonic(): number;
  wall(): Date;
  /** Calls `wake` once, after about `ms`. It may come early. Returns a function to cancel it. */
  after(ms: number, wake: () => void): () => void;
}

/** setTimeout fires at once when asked for more. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  monotonic: () => Math.floor(performance.now()),
  wall: () => new Date(),
  after(ms, wake) {
    const timer = setTimeout(wake, Math.min(ms, LONGEST_TIMER_MS));
    return () => clearTimeout(timer);
  },
};

/** Calls `wake` once `ms` have really passed, though a timer may fire early. Returns a function to cancel it. */
export function afterAtLeast(clock: Clock, ms: number, wake: () => void): () => void {
  const due = clock.monotonic() + ms;
  const check = (): void => {
    if (clock.monotonic() >= due) wake();
    else cancel = clock.after(due - clock.monotonic(), check);
  };
  let cancel = clock.after(ms, check);
  return () => cancel();
}
