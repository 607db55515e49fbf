// Why a turn ended early, in words for a person: the cause, then the fix.
import { MIN_ROOM } from "../../model/limits/compaction.ts";
import type { EndReason, Meter } from "../../model/session/schema/reasons.ts";
import { amountInWords } from "../base/amounts.ts";
import { clip, counted, oneLine } from "../base/text.ts";
import type { CommittedEventOf } from "../core/record.ts";

export type EarlyEnd = CommittedEventOf<"turn.failed" | "turn.limited" | "turn.cancelled">;

/** The latest moment that a Date can hold with a four-digit year. */
const END_OF_TIME = Date.UTC(9999, 11, 31);

/** When the provider said that it would take requests again. */
export function retryAtOf({ ts, data }: EarlyEnd): string | undefined {
  if (data.retry_after_ms === undefined) return undefined;
  return new Date(Math.min(Date.parse(ts) + data.retry_after_ms, END_OF_TIME)).toISOString();
}

/** A bare number means dollars, so the flag is shown with its currency. */
function budgetFix(flag: string, meter: Meter | undefined): string {
  return `resume with a higher ${flag} ${meter?.unit ?? "usd"}:N or, for a shared budget, after "lawful budget top-up ${meter?.budget_id ?? "BUDGET"} N"`;
}

/** How to continue, for the reasons that a plain resume would hit again. */
export function fixFor(reason: EndReason, meter: Meter | undefined): string | null {
  switch (reason) {
    case "budget_exhausted":
      return budgetFix("--budget-limit", meter);
    case "budget_paused":
      return budgetFix("--budget-soft-limit", meter);
    case "max_spend":
      return "resume grants it anew, and --set maxSpendUsd=N changes it";
    case "max_requests":
      return "resume grants them anew, and with the model's price in the prices setting the limit is maxSpendUsd";
    case "budget_unpriced":
      return "give the model's price in the prices setting and resume, or use a budget in tokens";
    case "prompt_too_large":
      return "raise contextWindow if the model has more, or shorten the prompt or AGENTS.md";
    case "batch_too_large":
      return "raise contextWindow if the model has more, or rewind to before that round";
    case "overflow":
      return "resume with compaction on (--set compaction.strategy=auto), or with a model that has a larger window";
    case "no_progress":
      return meter?.name === "maxTimeouts"
        ? "resume with a prompt that shows another way, or raise toolBlockingBudgetMs or maxTimeouts if the call is only slow"
        : "resume with a prompt that shows another way, or raise maxRepeats if the repeats are meant";
    case "verification":
      return "read the tests' findings and resume, which grants the repair rounds anew; --set verifyAllowRed=true accepts tests that were red before the work";
    default:
      return null;
  }
}

/** The bound that fired, with both of its numbers. */
function meteredCause(reason: EndReason, { name, used, limit, unit, budget_id }: Meter): string | null {
  const numbers = `${amountInWords(unit, used)} of ${amountInWords(unit, limit)}`;
  const ofWindow = `${used} of the ${limit} tokens that a request may have (compaction.budgetPercent of contextWindow, or of the smaller window that a provider's refusal showed)`;
  switch (reason) {
    case "max_rounds":
      return `the run used ${used} of its ${counted(limit, "round")} (maxRounds)`;
    case "timeout":
      return `the run used ${used} ms of its ${limit} ms (timeoutMs)`;
    case "max_spend":
      return `the run and its subagents spent ${numbers} (maxSpendUsd)`;
    case "max_requests":
      return `the run and its subagents made ${used} of their ${limit} requests to models with no known price (four times maxRounds)`;
    case "budget_exhausted":
      return `the budget ${budget_id} is spent: ${numbers} used`;
    case "budget_paused":
      return `the budget ${budget_id} has reached its soft limit: ${numbers} used`;
    case "budget_unpriced":
      return `a model of this run has no price, so the budget ${budget_id} (${numbers} used) cannot count its requests`;
    case "prompt_too_large":
      return `the system prompt, the tools and the task take ${ofWindow}, which leaves under ${MIN_ROOM} for the work`;
    case "batch_too_large":
      return `the prompt and the newest round, with its outputs masked, take ${ofWindow}, which leaves no room for a digest of the other rounds`;
    case "no_progress": {
      const repetition = name === "maxTimeouts" ? "timed out" : "gave the same result";
      return `no progress: one call ${repetition} ${used} times, and the model was warned from ${limit} on (${name})`;
    }
    case "verification":
      return `the tests did not accept the answer after ${used} of ${counted(limit, "repair round")}`;
    default:
      return null;
  }
}

export function explainEnd(end: EarlyEnd): string {
  const { reason, bound, detail, meter } = end.data;
  const fix = fixFor(reason, meter);
  const cause = meter && meteredCause(reason, meter);
  if (cause) return `${cause}; ${fix ?? "resume grants them anew"}`;
  const quotedDetail = detail === undefined ? "" : ` (${clip(oneLine(detail), 500)})`;
  switch (reason) {
    case "cancel":
    case "close":
      return "the run was cancelled; resume continues it";
    case "rewind":
      return "the run was stopped for a rewind";
    case "max_rounds":
      return `the run used its ${counted(bound ?? 0, "round")} (maxRounds); resume grants them anew`;
    case "timeout":
      return `the run used its ${bound} ms (timeoutMs); resume grants them anew`;
    case "blank_reply":
      return "the model's replies stayed empty; resume with a prompt or another model";
    case "cut_reply":
      return "the model's replies kept reaching the output limit; raise maxOutputTokens and resume";
    case "output_schema":
      return `the answer still broke the output schema after ${counted(bound ?? 0, "correction")} (${detail}); resume tries again`;
    case "overflow":
      return `the conversation is too long for the model, and compaction is off (${detail}); ${fix}`;
    case "refusal":
      return `the model refused${quotedDetail}; resume with another prompt`;
    case "unfinished_reply":
      return `the model's replies kept ending for an unknown reason${quotedDetail}; resume tries again`;
    case "malformed_call":
      return `the model's tool calls kept arriving unparsed${quotedDetail}; turn on the server's tool-call parser for this model, or resume with another`;
    default: {
      const retryAt = retryAtOf(end);
      const outOfTime =
        bound === undefined ? "" : `; no further attempt fits in ${bound} ms (retryDeadlineMs)`;
      return `${detail}${outOfTime}${retryAt === undefined ? "" : `; resume after ${retryAt}`}`;
    }
  }
}
