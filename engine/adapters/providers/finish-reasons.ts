// The reasons that servers give for the end of a reply. Gateways pass on those of the format behind them,
// so one table serves all three formats.
import type { Finish } from "../../../model/turn/reply.ts";
import type { ReplyDraft } from "./draft.ts";
import { AttemptError } from "./failures.ts";

/** Some servers put these on chunks in the middle of a reply. */
const NO_REASON = /^(|null|none|normal|finish_reason_unspecified)$/;
const TOOL_CALL_REASON = /^(tool_use|tool_calls?|function_call)$/;

const FINISH_REASONS: readonly [Finish, RegExp][] = [
  [
    "stop",
    /^(stop(ped|_sequence|_word)?|end(_turn|_of_(turn|text))?|eos(_token)?|completed?|finished|done)$/,
  ],
  ["stop", TOOL_CALL_REASON],
  ["length", /^((model_|max_)?length|max_(output_)?tokens|model_context_window_exceeded|pause_turn)$/],
  [
    "refusal",
    /^(refusal|content_filter(ed)?|(image_)?safety|model_armor|sensitive|recitation|prohibited_content|blocklist|spii|guardrail_intervened)(:|$)/,
  ],
  ["bad_call", /malformed_(function_call|tool_use)|^unexpected_tool_call$/],
];

/** The server's own fault, so the same request may well succeed. */
const SERVER_ABORTED = /error|timeout|^(abort(ed)?|cancell?ed|failed|insufficient_system_resource)$/;

/** Ends the draft for this reason, or throws if the provider aborted the reply. */
export function readFinish(draft: ReplyDraft, reason: string, explanation = ""): void {
  // Gateways also write "endTurn" and "tool-calls".
  const normalized = reason.replace(/(?<=[a-z])(?=[A-Z])|-/g, "_").toLowerCase();
  if (NO_REASON.test(normalized)) return;
  const [finish] = FINISH_REASONS.find(([, pattern]) => pattern.test(normalized)) ?? [];
  const quoted = `finish reason ${JSON.stringify(reason)}`;
  if (finish === undefined && SERVER_ABORTED.test(normalized))
    throw new AttemptError("stream", `the provider aborted the reply (${quoted})`);
  // The worst reason wins: a later "stop" does not make a truncated reply complete.
  if ((draft.finish ?? "stop") !== "stop" && finish !== "refusal") return;
  draft.announcesCall ||= TOOL_CALL_REASON.test(normalized);
  if (finish === undefined || finish === "bad_call") draft.finishAs(finish ?? "unknown", quoted);
  else draft.finishAs(finish, explanation);
}
