// An errand is work of the engine's own, which reports once. A session has one at a time.
import { turnStep } from "../turn.ts";
import type { Decision } from "./decision.ts";
import { cleared } from "./lookup.ts";
import type { Errand, Next } from "./state.ts";

/** Between rounds the turn waits for it. Inside a batch, or while stopping, the phase stays. */
export function beginErrand(decision: Decision, kind: Errand["kind"]): Next {
  const phase = turnStep(decision.state.phase, "CHECK");
  return { errand: { kind, since: decision.now }, ...(phase !== null && { phase, request: null }) };
}

export function finishErrand(decision: Decision): Next {
  const isAwaited = decision.state.phase === "checking";
  return { errand: null, ...(isAwaited && { phase: decision.phaseAfter("CHECKED") }) };
}

export function errandOf({ state: { errand } }: Decision, kind: Errand["kind"]): Errand {
  if (errand?.kind !== kind) throw new Error(`no errand to ${kind} is under way`);
  return errand;
}

export function abandonErrand(decision: Decision): void {
  const { errand } = decision.state;
  if (!errand) return;
  decision.emit({
    type: "errand.abandoned",
    rule: "turn",
    data: { turn_id: decision.turnId, kind: errand.kind },
    next: cleared(decision.state, ["errand", "compacting", "ending"]),
  });
}
