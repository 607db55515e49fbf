import type { ParentSession } from "./parent.ts";

/** Waits until these jobs have ended. `signal` aborts when the call is stopped, or when the rules end its wait. */
export async function awaitEnds(
  parent: ParentSession,
  jobs: readonly string[],
  signal: AbortSignal,
): Promise<void> {
  if (signal.aborted) return;
  let giveUp = (): void => {};
  const aborted = new Promise<void>((resolve) => {
    giveUp = resolve;
  });
  signal.addEventListener("abort", giveUp);
  const ended = parent.until((state) => signal.aborted || jobs.every((job) => !(job in state.jobs)));
  await Promise.race([ended, aborted]).finally(() => signal.removeEventListener("abort", giveUp));
}
