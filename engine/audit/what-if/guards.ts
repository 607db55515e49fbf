// Other stream guards. The journal has how long an attempt took and which guard ended it, but no token's time.
import type { Failure } from "../../../model/retry.ts";
import type { SessionState } from "../../../model/session/state.ts";
import type { Guards } from "../../../model/stream-guard.ts";
import type { Verdict } from "./verdict.ts";

const GUARDS = [
  ["firstTokenMs", "first_token"],
  ["streamGapMs", "stream_gap"],
  ["quietMs", "quiet"],
] as const;

export interface AttemptEnd {
  sequence: number;
  /** Null if the journal does not show its end. */
  now: number | null;
  failure: Failure["kind"] | null;
}

export function guardedOtherwise(
  { request, config }: SessionState,
  tried: Guards,
  end: AttemptEnd,
): Verdict[] {
  if (config === null || request === null || request.sentAt === null) return [];
  const tookMs = end.now === null ? null : end.now - request.sentAt;
  const place = { sequence: end.sequence, rule: "stream-guard" };

  return GUARDS.flatMap(([key, guard]): Verdict[] => {
    const was = request.retry.guards[key];
    // A guard that has fired is doubled for the next attempt, and so would the other value have been.
    const would = tried[key] * (was / config.rules[key]);
    if (would === was) return [];
    if (end.failure === guard) {
      const lack =
        would > was ? "whether the model would have gone on" : "whether an earlier pause was as long";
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
