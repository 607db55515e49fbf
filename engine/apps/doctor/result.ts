import { LawfulError, messageOf } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";

/** A note is about something optional, or something that may be meant. */
export type ProblemStatus = "note" | "broken";

export type CheckResult =
  { status: "ok"; message: string } | { status: ProblemStatus; message: string; fix: string };

export function ok(message: string): CheckResult {
  return { status: "ok", message };
}

export function note(message: string, fix: string): CheckResult {
  return { status: "note", message, fix };
}

export function broken(message: string, fix: string): CheckResult {
  return { status: "broken", message, fix };
}

/** The engine's own errors end in their fix. `fix` is for any other. */
export function brokenBy(error: unknown, fix: string): CheckResult {
  const text = oneLine(messageOf(error));
  const [, cause, own] = (error instanceof LawfulError && /^(.+); (.+)$/.exec(text)) || [];
  return broken(cause ?? text, own ?? fix);
}
