import { Count, MAX_COUNT, Millis } from "../../model/common/count.ts";
import {
  appendVerdict,
  claim,
  InheritedCommand,
  isHeld,
  LEASE_MS,
  Lease,
  mayAct,
  mayExecute,
  WriterPosition,
} from "../../model/hosting/ownership.ts";
import { law } from "../law.ts";

export const append_needs_epoch_and_head = law({
  says: "an append is accepted exactly when its writer has the session's epoch and has seen its last record",
  restates: true,
  forAll: { session: WriterPosition, writer: WriterPosition },
  holds: ({ session, writer }) =>
    (appendVerdict(session, writer) === "accepted") ===
    (writer.epoch === session.epoch && writer.position === session.position),
});

export const only_replaced_owner_is_told_so = law({
  says: "a writer is told that its session was taken over exactly when the session has another epoch",
  restates: true,
  forAll: { session: WriterPosition, writer: WriterPosition },
  holds: ({ session, writer }) =>
    (appendVerdict(session, writer) === "stale_owner") === (writer.epoch !== session.epoch),
});

export const takeover_fences_earlier_owners = law({
  says: "once a session has been claimed, no earlier owner can append, wherever the journal then stands",
  forAll: { lease: Lease.nullable(), epoch: Count, earlier: WriterPosition, position: Count },
  given: ({ epoch, earlier }) => earlier.epoch <= epoch && epoch < MAX_COUNT,
  holds: ({ lease, epoch, earlier, position }) => {
    const raised = claim(lease, epoch);
    return (
      raised === null ||
      (raised > epoch && appendVerdict({ epoch: raised, position }, earlier) === "stale_owner")
    );
  },
});

export const claim_raises_epoch_by_one = law({
  says: "a session is claimed exactly when nobody holds it, and then has the next epoch",
  restates: true,
  forAll: { lease: Lease.nullable(), epoch: Count },
  given: ({ epoch }) => epoch < MAX_COUNT,
  holds: ({ lease, epoch }) => claim(lease, epoch) === (isHeld(lease) ? null : epoch + 1),
});

export const silent_owner_is_replaced = law({
  says: "a session is free exactly when it has no lease, or one that the database has been up for 8 seconds without seeing renewed",
  restates: true,
  forAll: { lease: Lease.nullable() },
  holds: ({ lease }) =>
    !isHeld(lease) ===
    (lease === null || (lease.sinceRenewalMs >= 8000 && lease.sinceDatabaseStartMs >= 8000)),
});

export const acting_owner_is_not_replaced = law({
  says: "while an owner may start effects without asking, no other process can claim its session",
  forAll: { lease: Lease, sinceSent: Millis, epoch: Count },
  given: ({ lease, sinceSent }) => lease.sinceRenewalMs <= sinceSent,
  holds: ({ lease, sinceSent, epoch }) => !mayAct(sinceSent) || claim(lease, epoch) === null,
});

export const renewing_owner_acts = law({
  says: "an owner whose renewal is younger than the lease need not ask again",
  restates: true,
  forAll: { sinceSent: Millis },
  holds: ({ sinceSent }) => mayAct(sinceSent) === sinceSent < LEASE_MS,
});

export const unsafe_command_is_begun_once = law({
  says: "a new owner executes every command that was left, but for one that was begun and cannot be repeated",
  restates: true,
  forAll: { command: InheritedCommand },
  holds: ({ command }) => mayExecute(command) === !(command.wasBegun && !command.repeatable),
});
