// Routes a failed attempt through the omission, retry, fallback and compaction rules.
import { fallsBack } from "../../turn/fallback.ts";
import { omitsPart } from "../../turn/omission.ts";
import { type AttemptFailure, type FailureKind, retryStep, withoutSilence } from "../../turn/retry.ts";
import type { Decision } from "../decision.ts";
import { modelOf } from "../lookup.ts";
import type { Config } from "../schema/config.ts";
import type { InputOf } from "../schema/inputs.ts";
import { payBill } from "./budgets.ts";
import { requestInFlight } from "./requests.ts";
import { endEarly } from "./turn-end.ts";
import { takeOverflow } from "./windows.ts";

/** Whether the next model has taken over. The request that it gets is the same round. */
function switchesModel(decision: Decision, cause: FailureKind): boolean {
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

/** Whether the request goes again without the part that was blamed. That is the same round. */
function omitsBlamed(decision: Decision, { failure, blame }: InputOf<"failure">): boolean {
  const { omitted = [], rounds } = decision.state;
  if (blame === undefined || !omitsPart(failure.kind, blame, omitted)) return false;
  decision.emit({
    type: "context.omitted",
    rule: "omission",
    data: { turn_id: decision.turnId, part: blame.part },
    next: { omitted: [...omitted, blame.part], rounds: rounds - 1 },
  });
  return true;
}

/** The failure as the retry rule gets it. */
export function failureToRetry({ requestRules }: Config, failure: AttemptFailure): AttemptFailure {
  return requestRules === undefined ? failure : withoutSilence(failure);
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
  if (omitsBlamed(decision, input)) return;

  const { retryDeadlineMs } = decision.config.rules;
  const verdict = retryStep(retryDeadlineMs, retry, failureToRetry(decision.config, failure), decision.now);
  if (verdict.kind === "give_up") {
    if (switchesModel(decision, failure.kind)) return;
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
