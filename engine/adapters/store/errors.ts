// The errors that every store gives, so that they read the same on SQLite and PostgreSQL.
import { MAX_MAIL } from "../../../model/calls/mail.ts";
import { appendVerdict, type WriterPosition } from "../../../model/hosting/ownership.ts";
import { badInput, LawfulError } from "../../base/errors.ts";
import type { Append } from "../../core/store.ts";

export function takenOver(sessionId: string): LawfulError {
  return new LawfulError("session_owned", `another process has taken over ${sessionId}; continue it there`);
}

/** The error for an append whose epoch or head no longer matches the session's. */
export function appendError(
  { sessionId, epoch, after }: Append,
  session: WriterPosition | undefined,
): LawfulError {
  const verdict = session && appendVerdict(session, { epoch, position: after.position });
  if (verdict !== "stale_head") return takenOver(sessionId);
  return new LawfulError(
    "session_owned",
    `${sessionId} has changed since this process read it; open it again`,
  );
}

export function deletedMeanwhile(sessionId: string): LawfulError {
  return badInput(`${sessionId} was deleted meanwhile; send it to another session`);
}

export function nameTaken(name: string | null): LawfulError {
  return badInput(`a session named "${name}" exists; resume it, delete it, or choose another name`);
}

export function inboxFull(sessionId: string): LawfulError {
  return badInput(`${MAX_MAIL} messages are waiting for ${sessionId} already; resume it first`);
}
