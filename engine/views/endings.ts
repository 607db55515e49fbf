// Why a turn ended early, in words for a person: the cause, then the fix.
import type { HappeningOf } from "../journal/record.ts";
import { counted } from "../text.ts";

export type EarlyEnd = HappeningOf<"turn.failed" | "turn.limited" | "turn.cancelled">;

/** The latest moment that a Date can hold with a four-digit year. */
const END_OF_TIME = Date.UTC(9999, 11, 31);

/** When the provider said that it would take requests again. */
export function retryAtOf({ ts, data }: EarlyEnd): string | undefined {
  if (data.retry_after_ms === undefined) return undefined;
  return new Date(Math.min(Date.parse(ts) + data.retry_after_ms, END_OF_TIME)).toISOString();
}

export function explainEnd(end: EarlyEnd): string {
  const { reason, bound, detail } = end.data;
  switch (reason) {
    case "cancel":
    case "close":
      return "the run was cancelled; resume goes on with it";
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
    case "refusal":
      return "the model refused; resume with another prompt";
    default: {
      const retryAt = retryAtOf(end);
      const outOfTime =
        bound === undefined ? "" : `; no further attempt fits in ${bound} ms (retryDeadlineMs)`;
      return `${detail}${outOfTime}${retryAt === undefined ? "" : `; resume after ${retryAt}`}`;
    }
  }
}
