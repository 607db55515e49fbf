// Routes a failed attempt through the retry, fallback and compaction rules.
import { fallsBack } from "../fallback.ts";
import { type FailureKind, retryStep } from "../retry.ts";
import type { Decision } from "./decision.ts";
import { endEarly } from "./ending.ts";
import type { InputOf } from "./inputs.ts";
import { modelOf } from "./lookup.ts";
import { requestInFlight } from "./requests.ts";
import { payBill } from "./spending.ts";
import { takeOverflow } from "./windows.ts";

/** Whether the next model has taken over. The request that it gets is the same round. */
function handsOver(decision: Decision, cause: FailureKind): boolean {
  const { fallback = 0, rounds } = decision.state;
  const { fallbacks = [] } = decision.config;
  if (!fallsBack(cause, fallback, fallbacks.length)) return false;
  decision.emit({
    type: "provider.fallback",
    rule: "fallback",
    data: {
      turn_id: decision.turnId,
      from: modelOf(decision.state),
      to: fallbacks[fallback] as string,
      cause,
    },
    next: { fallback: fallback + 1, rounds: rounds - 1 },
  });
  return true;
}

export function takeFailure(decision: Decision, input: InputOf<"failure">): void {
  const { retry } = requestInFlight(decision);
  const { failure, error, usage, request, status } = input;
  const turn_id = decision.turnId;
  decision.emit({
    type: "output.message.discarded",
    rule: "retry",
    data: { turn_id, cause: failure.kind, ...(status !== null && { status }), error, usage, request },
    next: { phase: decision.phaseAfter("DISCARD"), request: null, ...decision.charge(usage) },
  });
  payBill(decision, input.bill);
  if (decision.state.phase === "stopping") return;
  if (failure.kind === "overflow" && decision.config.compaction !== undefined) {
    takeOverflow(decision, input);
    return;
  }

  const { retryDeadlineMs } = decision.config.rules;
  const verdict = retryStep(retryDeadlineMs, retry, failure, decision.now);
  if (verdict.kind === "give_up") {
    if (handsOver(decision, failure.kind)) return;
    const why = {
      reason: failure.kind,
      detail: error,
      ...(verdict.outOfTime && { bound: retryDeadlineMs }),
      ...(failure.retryAfterMs !== null && { retry_after_ms: failure.retryAfterMs }),
    };
    endEarly(decision, { rule: "retry", outcome: verdict.outcome, why });
    return;
  }
  decision.emit({
    type: "provider.retrying",
    rule: "retry",
    data: { turn_id, cause: failure.kind, attempt: verdict.state.attempt, wait_ms: verdict.waitMs },
    next: {
      phase: decision.phaseAfter("BACK_OFF"),
      request: {
        retry: verdict.state,
        sentAt: null,
        backoff: { since: decision.now, budgetMs: verdict.waitMs },
      },
    },
  });
}
