// What a worker does with a session's job in the queue: open the session, put the job back for later, or drop it.
import { match } from "ts-pattern";
import * as z from "zod";
import { Count, PositiveCount } from "../common/count.ts";
import { resumesAfterCrashes } from "./hosting.ts";

export const QueuedSession = z.strictObject({
  exists: z.boolean(),
  /** Whether an earlier owner had it loaded, and did not close it. */
  wasLeftLoaded: z.boolean(),
  /** Whether a message or a command is waiting for it. */
  hasWork: z.boolean(),
  isOwned: z.boolean(),
});
export type QueuedSession = z.infer<typeof QueuedSession>;

/** "wait" puts the job back until the session's owner has released it. */
export type PickupVerdict = "open" | "wait" | "drop";

export function pickupVerdict(session: QueuedSession): PickupVerdict {
  return match(session)
    .with({ exists: false }, { wasLeftLoaded: false, hasWork: false }, (): PickupVerdict => "drop")
    .with({ isOwned: true }, (): PickupVerdict => "wait")
    .otherwise((): PickupVerdict => "open");
}

/** Another worker may see a folder that this one cannot, so callers are told only after so many failures. */
const FAILURES_BEFORE_REPLY = 3;
const MAX_RETRY_SECONDS = 8;

export const OpenFailure = z.strictObject({
  /** In a row, on any worker, with this one. */
  failures: PositiveCount,
  wasLeftLoaded: z.boolean(),
  hasMessages: z.boolean(),
});
export type OpenFailure = z.infer<typeof OpenFailure>;

export interface OpenRetry {
  afterSeconds: number;
  /** Whether it is tried for ever. Otherwise it is tried only while a command is waiting. */
  persists: boolean;
  failsCommands: boolean;
  logs: boolean;
}

export function openRetry(failure: OpenFailure): OpenRetry {
  return {
    afterSeconds: Math.min(failure.failures - 1, MAX_RETRY_SECONDS),
    persists: failure.wasLeftLoaded || failure.hasMessages,
    failsCommands: failure.failures >= FAILURES_BEFORE_REPLY,
    logs: failure.failures <= FAILURES_BEFORE_REPLY,
  };
}

/** How a session came to be no longer loaded. */
export const SessionRelease = z.strictObject({
  /** Whether the worker closed it on purpose. */
  wasClosed: z.boolean(),
  turnIsOpen: z.boolean(),
  isDraining: z.boolean(),
  wasTakenOver: z.boolean(),
  /** In a row, with this one if it is a crash. */
  crashes: Count,
});
export type SessionRelease = z.infer<typeof SessionRelease>;

/** "hand_over", "wait" and "retry" put the job back. "give_up" leaves the session for a caller to resume. */
export type ReleaseVerdict = "done" | "hand_over" | "wait" | "retry" | "give_up";

export function releaseVerdict(release: SessionRelease): ReleaseVerdict {
  return match(release)
    .with({ wasClosed: true, turnIsOpen: false }, (): ReleaseVerdict => "done")
    .with({ isDraining: true }, (): ReleaseVerdict => "hand_over")
    .with({ wasTakenOver: true }, (): ReleaseVerdict => "wait")
    .otherwise((): ReleaseVerdict => (resumesAfterCrashes(release.crashes) ? "retry" : "give_up"));
}
