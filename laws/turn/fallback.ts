import { Count } from "../../model/common/count.ts";
import { fallsBack } from "../../model/turn/fallback.ts";
import { FailureKind } from "../../model/turn/retry.ts";
import { law } from "../law.ts";

export const fallback_only_when_provider_is_down = law({
  says: "the next model takes over exactly when one is left and the fault is the provider's: never for a refused key, a rejected or overlong request, an oversized reply or an abort",
  forAll: { kind: FailureKind, taken: Count, listed: Count },
  holds: ({ kind, taken, listed }) => {
    const isOurs = ["auth", "rejected", "overflow", "oversized", "aborted"].includes(kind);
    return fallsBack(kind, taken, listed) === (listed > taken && !isOurs);
  },
});
