// The codes that say why something failed or stopped, in words.

import type { DataOf } from "../../../model/session/schema/events.ts";
import type { FailureKind } from "../../../model/turn/retry.ts";

export const FAILURES: Record<FailureKind | "interrupted", string> = {
  first_token: "the reply did not begin in time",
  stream_gap: "the reply fell silent",
  quiet: "the provider sent only pings for too long",
  connection: "the connection failed",
  stream: "the reply was cut off",
  server: "the provider had an error",
  overloaded: "the provider was overloaded",
  rate_limit: "the provider's rate limit was reached",
  quota: "the account's allowance was used up",
  auth: "the provider refused the key",
  rejected: "the provider rejected the request",
  overflow: "the request was too long for the model",
  oversized: "the reply was too large",
  aborted: "the engine stopped the request",
  interrupted: "the engine died during the request",
};

export const STOPS: Record<DataOf<"job.stopping">["reason"], string> = {
  cancel: "the run was cancelled",
  close: "the session was being closed",
  timeout: "the run was out of time",
  rewind: "the user was going back to an earlier event",
  model: "the model cancelled it",
  stalled: "the subagent had made no real progress for too long",
  verification: "the wait for it was over, and nothing may write after the last run of the tests",
};

export const REPLY_DEFECTS: Record<DataOf<"input.reminder">["reason"], string> = {
  blank_reply: "the reply was empty",
  cut_reply: "the reply was cut off at the output limit",
  unfinished_reply: "the reply ended for an unknown reason",
  malformed_call: "the reply held a tool call that could not be read",
  refusal: "the model refused",
};

export const ENDINGS: Record<DataOf<"turn.failed">["reason"], string> = {
  ...FAILURES,
  ...STOPS,
  ...REPLY_DEFECTS,
  max_rounds: "the run had used all its rounds",
  output_schema: "the answer kept breaking the output schema",
  max_spend: "the run had reached its spending limit",
  max_requests: "the run had used all its requests to models without a price",
  budget_exhausted: "a budget was spent",
  budget_paused: "a budget had reached its soft limit",
  budget_unpriced: "a budget in dollars met a model without a price",
  prompt_too_large: "the prompt left no room in the window",
  batch_too_large: "the newest round did not fit the window",
  no_progress: "the model kept repeating itself",
  verification: "the tests did not accept the answer",
};
