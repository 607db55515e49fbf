import { proof } from "../../laws/law.ts";
import {
  first_token_is_awaited,
  type Heard,
  pings_cannot_hold_a_stream_open,
  silence_after_a_token_is_bounded,
} from "../../laws/turn/stream-guard.ts";
import type { StreamActivity } from "../../model/turn/stream-guard.ts";

function activityIsWhatWasHeard({
  setting,
  state,
  ghost,
}: {
  setting: { startedAt: number };
  state: StreamActivity;
  ghost: Heard;
}): boolean {
  return (
    state.startedAt === setting.startedAt &&
    state.heardToken === (ghost.lastToken !== null) &&
    state.lastSignAt === (ghost.lastSign ?? setting.startedAt) &&
    state.quietSince === (ghost.lastToken ?? ghost.firstSign) &&
    (ghost.firstSign === null) === (ghost.lastSign === null)
  );
}

export const silenceIsBounded = proof(silence_after_a_token_is_bounded, { using: activityIsWhatWasHeard });

export const firstTokenIsAwaited = proof(first_token_is_awaited, { using: activityIsWhatWasHeard });

export const pingsHoldNothingOpen = proof(pings_cannot_hold_a_stream_open, { using: activityIsWhatWasHeard });
