// What a Claude model accepts, judged by the version in its name.

export interface Capabilities {
  defaultMaxTokens: number;
  /** A higher output limit that the model accepts, for efforts that need more than the default. */
  largeMaxTokens: number;
  takesBudget: boolean;
  takesEffort: boolean;
  takesXhigh: boolean;
  thinksByDefault: boolean;
  /** The type of thinking that turns it off, or null if it has none or always thinks. */
  thinkingOff: "disabled" | "between_tools" | null;
  /** The model rejects a thinking block if anything before that block has changed. */
  bindsThinking: boolean;
}

/** Matches "claude-3-5-haiku" and "claude-opus-4-1", and does not take a date for a minor version. */
const VERSION = /claude-(?:([a-z]+)-)?(\d{1,2})(?!\d)(?:[-.](\d{1,2})(?!\d))?/;

/** The output limits that all models accept: the first since Claude 3.7, the second since Claude 4.5. */
const DEFAULT_MAX_TOKENS = 32_000;
const LARGE_MAX_TOKENS = 64_000;

/** Since Claude 5, each model turns thinking off differently, and rejects the wrong value. */
const THINKING_OFF: Readonly<Record<string, Capabilities["thinkingOff"]>> = {
  "opus 5.0": "disabled",
  "sonnet 5.0": "disabled",
  "haiku 5.5": "disabled",
  "sonnet 5.5": "between_tools",
};

/** A name with no version, such as a gateway's alias, is sent whatever the user asked for. */
const UNKNOWN_MODEL: Capabilities = {
  defaultMaxTokens: DEFAULT_MAX_TOKENS,
  largeMaxTokens: LARGE_MAX_TOKENS,
  takesBudget: true,
  takesEffort: true,
  takesXhigh: true,
  thinksByDefault: false,
  thinkingOff: "disabled",
  bindsThinking: false,
};

export function capabilitiesOf(name: string): Capabilities {
  const [, tier, major, minor = "0"] = VERSION.exec(name) ?? [];
  if (major === undefined) return UNKNOWN_MODEL;
  const since = (firstMajor: number, firstMinor: number): boolean =>
    Number(major) === firstMajor ? Number(minor) >= firstMinor : Number(major) > firstMajor;
  const olderMaxTokens = since(3, 5) ? 8192 : 4096;
  const olderThinkingOff = since(3, 7) ? "disabled" : null;
  return {
    defaultMaxTokens: since(3, 7) ? DEFAULT_MAX_TOKENS : olderMaxTokens,
    largeMaxTokens: since(4, 5) ? LARGE_MAX_TOKENS : DEFAULT_MAX_TOKENS,
    takesBudget: since(3, 7) && !since(4, 7),
    takesEffort: since(4, 6),
    takesXhigh: since(4, 7),
    thinksByDefault: since(5, 0),
    thinkingOff: since(5, 0) ? (THINKING_OFF[`${tier} ${major}.${minor}`] ?? null) : olderThinkingOff,
    bindsThinking: since(5, 1),
  };
}

/** Bedrock and Vertex have refused `eager_input_streaming` on a tool, so they get the beta that it replaced. */
export function betasFor(name: string, isCloud: boolean): string[] {
  return [
    ...(capabilitiesOf(name).bindsThinking ? ["thinking-binding-controls-2026-08-01"] : []),
    ...(isCloud && !name.includes("claude-3") ? ["fine-grained-tool-streaming-2025-05-14"] : []),
  ];
}
