// What a Claude model accepts, judged by the version in its name.

export interface Capabilities {
  defaultMaxTokens: number;
  takesBudget: boolean;
  takesEffort: boolean;
  /** It thinks unasked, and refuses a thinking block if anything before that block has changed. */
  bindsThinking: boolean;
}

/** Matches "claude-3-5-haiku" and "claude-opus-4-1", and does not take a date for a minor version. */
const VERSION = /claude-(?:[a-z]+-)?(\d{1,2})(?!\d)(?:[-.](\d{1,2})(?!\d))?/;

/** The most that every model since Claude 3.7 can write. */
const USUAL_MAX_TOKENS = 32_000;

export function capabilitiesOf(name: string): Capabilities {
  const [, major, minor = "0"] = VERSION.exec(name) ?? [];
  if (major === undefined) {
    // A gateway's alias: send what the user asked for.
    return { defaultMaxTokens: USUAL_MAX_TOKENS, takesBudget: true, takesEffort: true, bindsThinking: false };
  }
  const since = (firstMajor: number, firstMinor: number): boolean =>
    Number(major) === firstMajor ? Number(minor) >= firstMinor : Number(major) > firstMajor;
  const olderMaxTokens = since(3, 5) ? 8192 : 4096;
  return {
    defaultMaxTokens: since(3, 7) ? USUAL_MAX_TOKENS : olderMaxTokens,
    takesBudget: since(3, 7) && !since(4, 7),
    takesEffort: since(4, 6),
    bindsThinking: since(5, 1),
  };
}
