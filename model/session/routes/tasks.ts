// An internal task is work of the engine's own, which reports once. A session has one at a time.
import type { TaskTimer } from "../../calls/task-timer.ts";
import { turnStep } from "../../turn/turn.ts";
import type { Decision } from "../decision.ts";
import { resetSlots } from "../lookup.ts";
import type { Next } from "../schema/state.ts";
import type { InternalTask } from "../schema/tasks.ts";

/** Between rounds the turn waits for it. Inside a batch, or while stopping, the phase stays. */
export function beginTask(decision: Decision, kind: InternalTask["kind"], timer?: TaskTimer): Next {
  const phase = turnStep(decision.state.phase, "CHECK");
  return {
    errand: { kind, since: decision.now, ...(timer && { timer }) },
    ...(phase !== null && { phase, request: null }),
  };
}

export function finishTask(decision: Decision): Next {
  const isAwaited = decision.state.phase === "checking";
  return { errand: null, ...(isAwaited && { phase: decision.phaseAfter("CHECKED") }) };
}

export function taskOf({ state: { errand } }: Decision, kind: InternalTask["kind"]): InternalTask {
  if (errand?.kind !== kind) throw new Error(`no "${kind}" task is running`);
  return errand;
}

export function abandonTask(decision: Decision): void {
  const { errand } = decision.state;
  if (!errand) return;
  decision.emit({
    type: "errand.abandoned",
    rule: "turn",
    data: { turn_id: decision.turnId, kind: errand.kind },
    next: resetSlots(decision.state, ["errand", "compacting", "ending"]),
  });
}
