import { proof } from "../../laws/law.ts";
import {
  first_token_is_awaited,
  type Heard,
  silence_after_a_token_is_bounded,
} from "../../laws/turn/stream-guard.ts";
import type { Pulse } from "../../model/turn/stream-guard.ts";

function pulseIsWhatWasHeard({
  setting,
  state,
  ghost,
}: {
  setting: { startedAt: number };
  state: Pulse;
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

export const silenceIsBounded = proof(silence_after_a_token_is_bounded, { using: pulseIsWhatWasHeard });

export const firstTokenIsAwaited = proof(first_token_is_awaited, { using: pulseIsWhatWasHeard });
