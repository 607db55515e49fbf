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

/** A LawfulError's message is "cause; fix". `fix` is used for any other error. */
export function brokenBy(error: unknown, fix: string): CheckResult {
  const text = oneLine(messageOf(error));
  const [, cause, own] = (error instanceof LawfulError && /^(.+); (.+)$/.exec(text)) || [];
  return broken(cause ?? text, own ?? fix);
}
