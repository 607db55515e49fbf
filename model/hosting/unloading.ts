// When a server or a worker unloads a session: after it has been idle, or to make room for another.
import { match } from "ts-pattern";
import * as z from "zod";
import { Count } from "../common/count.ts";

export const LoadedSession = z.strictObject({
  /** How long it has been idle. Null while it is busy. */
  idleMs: Count.nullable(),
  /** Whether it may hold an interrupted turn that has yet to be resumed, and so only looks idle. */
  needsWake: z.boolean(),
});
export type LoadedSession = z.infer<typeof LoadedSession>;

export function mayUnload(session: LoadedSession): boolean {
  return session.idleMs !== null && !session.needsWake;
}

export type IdleAction = "keep" | "wake" | "unload";

/** What a periodic check does with a loaded session. */
export function idleAction(session: LoadedSession, limitMs: number): IdleAction {
  if (session.idleMs === null) return "keep";
  if (session.needsWake) return "wake";
  return session.idleMs >= limitMs ? "unload" : "keep";
}

export const Capacity = z.strictObject({ loaded: Count, max: Count });
export type Capacity = z.infer<typeof Capacity>;

export function isFull(capacity: Capacity): boolean {
  return capacity.loaded >= capacity.max;
}

/** A worker cannot see what waits in the queue, so when it is full it keeps no idle session. */
export function workerIdleLimit(capacity: Capacity, configuredMs: number): number {
  return isFull(capacity) ? 0 : configuredMs;
}

export type LoadVerdict = "load" | "evict" | "refuse";

/** What a server does when it is asked for a session that it has not loaded. "evict" unloads one first. */
export function loadVerdict(capacity: Capacity, hasUnloadable: boolean): LoadVerdict {
  return match({ isFull: isFull(capacity), hasUnloadable })
    .with({ isFull: false }, (): LoadVerdict => "load")
    .with({ hasUnloadable: true }, (): LoadVerdict => "evict")
    .otherwise((): LoadVerdict => "refuse");
}
