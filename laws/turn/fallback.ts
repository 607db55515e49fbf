import { Count } from "../../model/common/count.ts";
import { fallsBack } from "../../model/turn/fallback.ts";
import { FailureKind } from "../../model/turn/retry.ts";
import { invariant, law, machine } from "../law.ts";

export const fallback_only_when_provider_is_down = law({
  says: "the next model takes over exactly when one is left and the fault is the provider's: never for a refused key, a rejected or overlong request, an oversized reply or an abort",
  restates: true,
  forAll: { kind: FailureKind, taken: Count, listed: Count },
  holds: ({ kind, taken, listed }) => {
    const isOurs = ["auth", "rejected", "overflow", "oversized", "aborted"].includes(kind);
    return fallsBack(kind, taken, listed) === (listed > taken && !isOurs);
  },
});

/** The setting is how many fallbacks are listed, and the state how many have taken over. */
const fallbacks = machine({
  setting: Count,
  state: Count,
  event: FailureKind,
  initial: () => 0,
  step: (listed, taken, kind) => ({ state: fallsBack(kind, taken, listed) ? taken + 1 : taken }),
});

export const fallbacks_run_out = invariant(fallbacks, {
  says: "however providers fail, a run changes model no more often than it has fallbacks listed",
  holds: ({ setting: listed, state: taken }) => taken <= listed,
});
