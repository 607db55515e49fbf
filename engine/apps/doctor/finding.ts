import { LawfulError, messageOf } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";

/** A note is about something optional, or something that may be meant. */
export type Trouble = "note" | "broken";

export type Finding = { status: "ok"; message: string } | { status: Trouble; message: string; fix: string };

export function ok(message: string): Finding {
  return { status: "ok", message };
}

export function note(message: string, fix: string): Finding {
  return { status: "note", message, fix };
}

export function broken(message: string, fix: string): Finding {
  return { status: "broken", message, fix };
}

/** The engine's own errors end in their fix. `fix` is for any other. */
export function brokenBy(error: unknown, fix: string): Finding {
  const text = oneLine(messageOf(error));
  const [, cause, own] = (error instanceof LawfulError && /^(.+); (.+)$/.exec(text)) || [];
  return broken(cause ?? text, own ?? fix);
}
