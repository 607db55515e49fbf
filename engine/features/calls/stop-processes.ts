// Stops the session's background processes and its kernel for an internal task. The rules say when to kill them.

import type { Feature } from "../../core/feature.ts";
import type { Loop } from "../../core/loop.ts";

/** Resolves once all have ended and that is recorded. At `force`, or after the grace period, they are killed. */
export type StopProcesses = (force: AbortSignal, next?: { testsFollow: boolean }) => Promise<void>;

export function processStopper(
  loop: Pick<Loop, "submit">,
  endProcesses: (force: AbortSignal) => Promise<unknown>,
): Feature & { stopProcesses: StopProcesses } {
  let graceOver = new AbortController();
  return {
    onEvent({ type }) {
      if (type === "processes.killing") graceOver.abort();
    },
    async stopProcesses(force, { testsFollow } = { testsFollow: false }) {
      graceOver = new AbortController();
      await loop.submit(() => ({ type: "stop_processes" }));
      await endProcesses(AbortSignal.any([graceOver.signal, force]));
      await loop.submit(() => ({ type: "processes_stopped", testsFollow }));
    },
  };
}
