import { inspect, types } from "node:util";

export type ErrorCode =
  /** A flag, setting, directory, key or name is wrong, and nothing was stored. */
  | "bad_input"
  /** Files cannot be taken back: work is running, someone else has changed them, or a checkpoint failed. */
  | "conflict"
  /** The journal does not pass its audit, so it gets no receipt. */
  | "audit_failed"
  /** Another process owns the session. */
  | "session_owned"
  /** The journal is damaged, or was written by a newer release. */
  | "journal_unreadable"
  /** A commit failed, so nothing more was started. */
  | "journal_unwritable"
  | "session_closed";

/** An error whose message is one line for a person: the cause, then the fix. */
export class LawfulError extends Error {
  override readonly name = "LawfulError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export function badInput(message: string): LawfulError {
  return new LawfulError("bad_input", message);
}

/** A user's code may throw anything at all. */
export function messageOf(error: unknown): string {
  if (typeof error === "string") return error;
  if (error instanceof Error && typeof error.message === "string") return error.message || error.name;
  return inspect(error, { breakLength: Number.POSITIVE_INFINITY });
}

/** The code of a system or SQLite error, such as "ENOENT". */
export function codeOf(error: unknown): string | undefined {
  // An error from another realm fails `instanceof`, and SQLite's errors are not native.
  const isError = error instanceof Error || types.isNativeError(error);
  return isError && "code" in error ? String(error.code) : undefined;
}
