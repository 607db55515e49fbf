// Who may write a session, among processes that can die, freeze and wake up. A lease only says when another may take
// over. Safety comes from the epoch, which each claim increments and each append checks.
import * as z from "zod";
import { Count, Millis, plus } from "../common/count.ts";

/** Under the queue's ten seconds, so that a session is free by the time that it is requeued. */
export const LEASE_MS = 8000;

/** By the database's clock. */
export const Lease = z.strictObject({ sinceRenewalMs: Millis, sinceDatabaseStartMs: Millis });
export type Lease = z.infer<typeof Lease>;

/** Nobody could renew while the database was down, so after a start each holder has a full lease. */
export function isHeld(lease: Lease | null): boolean {
  return lease !== null && Math.min(lease.sinceRenewalMs, lease.sinceDatabaseStartMs) < LEASE_MS;
}

/** The new owner's epoch, or null while another holds the session. */
export function claim(lease: Lease | null, epoch: number): number | null {
  return isHeld(lease) ? null : plus(epoch, 1);
}

export const WriterPosition = z.strictObject({ epoch: Count, position: Count });
export type WriterPosition = z.infer<typeof WriterPosition>;

export function appendVerdict(
  session: WriterPosition,
  writer: WriterPosition,
): "accepted" | "stale_owner" | "stale_head" {
  if (writer.epoch !== session.epoch) return "stale_owner";
  return writer.position === session.position ? "accepted" : "stale_head";
}

/**
 * Whether an owner may start a record's effects without asking again. It counts from when it sent its last
 * renewal, which is no later than when the database took it.
 */
export function mayAct(sinceRenewalSentMs: number): boolean {
  return sinceRenewalSentMs < LEASE_MS;
}

export const InheritedCommand = z.strictObject({
  /** An earlier owner began it, and gave no reply. */
  wasBegun: z.boolean(),
  /** Executing it twice is the same as once. */
  repeatable: z.boolean(),
});
export type InheritedCommand = z.infer<typeof InheritedCommand>;

export function mayExecute(command: InheritedCommand): boolean {
  return !command.wasBegun || command.repeatable;
}
