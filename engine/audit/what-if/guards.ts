// Other stream guards. The journal has how long an attempt took and which guard ended it, but no token's time.

import type { Input } from "../../../model/session/schema/inputs.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import type { AttemptFailure } from "../../../model/turn/retry.ts";
import type { Guards } from "../../../model/turn/stream-guard.ts";
import type { Divergence } from "./divergence.ts";

const GUARDS = [
  ["firstTokenMs", "first_token"],
  ["streamGapMs", "stream_gap"],
  ["quietMs", "quiet"],
] as const;

interface AttemptEnd {
  sequence: number;
  /** Null if the journal does not show its end. */
  now: number | null;
  failure: AttemptFailure["kind"] | null;
}

/** A request for a summary has the guards as they are set. Its time includes any pause before it. */
function attemptIn({ request, errand, config }: SessionState): { sentAt: number; guards: Guards } | null {
  if (errand?.kind === "summary" && config !== null) return { sentAt: errand.since, guards: config.rules };
  if (request === null || request.sentAt === null) return null;
  return { sentAt: request.sentAt, guards: request.retry.guards };
}

/** Null if the input ends no attempt. */
export function attemptEndIn(input: Input, sequence: number): AttemptEnd | null {
  const end = { sequence, now: input.now, failure: null };
  if (input.type === "failure") return { ...end, failure: input.failure.kind };
  if (input.type === "summary" && input.outcome.kind === "failed")
    return { ...end, failure: input.outcome.failure.kind };
  return input.type === "reply" || input.type === "summary" ? end : null;
}

export function guardDivergences(state: SessionState, tried: Guards, end: AttemptEnd): Divergence[] {
  const [{ config }, attempt] = [state, attemptIn(state)];
  if (config === null || attempt === null) return [];
  const tookMs = end.now === null ? null : end.now - attempt.sentAt;
  const place = { sequence: end.sequence, rule: "stream-guard" };

  return GUARDS.flatMap(([key, guard]): Divergence[] => {
    const was = attempt.guards[key];
    // A guard that has fired is doubled for the next attempt, and so would the other value have been.
    const would = tried[key] * (was / config.rules[key]);
    if (would === was) return [];
    if (end.failure === guard) {
      const lack =
        would > was ? "whether the model would have continued" : "whether an earlier pause was as long";
      const message = `the attempt would have been given up after ${would} ms of silence, not ${was}; the journal does not hold ${lack}`;
      return [{ certain: true, ...place, message, path: key, recorded: was, derived: would }];
    }

    const hadNoGap = guard === "stream_gap" && end.failure === "first_token";
    if (would > was || hadNoGap || (tookMs !== null && tookMs < would)) return [];
    const took = tookMs === null ? "has no recorded end" : `took ${tookMs} ms`;
    const message = `this attempt ${took}, so ${key} may have ended it at ${would} ms of silence; the journal does not hold when its tokens came`;
    return [{ certain: false, ...place, message }];
  });
}
