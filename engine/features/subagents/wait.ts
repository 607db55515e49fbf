import type { ParentSession } from "./parent.ts";

/** Waits until these jobs have ended, for at most the blocking budget. */
export async function awaitEnds(
  parent: ParentSession,
  jobs: readonly string[],
  signal: AbortSignal,
): Promise<void> {
  const { clock } = parent;
  const deadline = clock.monotonic() + parent.settings.toolBlockingBudgetMs;
  let isOver = false;
  let cancelTimer = (): void => {};
  let giveUp = (): void => {};
  const timeIsUp = new Promise<void>((resolve) => {
    giveUp = resolve;
  });
  // A timer may fire early, so the clock is read again.
  const look = (): void => {
    const left = deadline - clock.monotonic();
    if (left <= 0 || signal.aborted) giveUp();
    else cancelTimer = clock.after(left, look);
  };

  signal.addEventListener("abort", giveUp);
  look();
  try {
    await Promise.race([
      parent.until((state) => isOver || jobs.every((job) => !(job in state.jobs))),
      timeIsUp,
    ]);
  } finally {
    isOver = true;
    cancelTimer();
    signal.removeEventListener("abort", giveUp);
  }
}
