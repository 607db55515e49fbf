// The reasons that servers give for the end of a reply. Gateways pass on those of the format behind them,
// so one table serves all three formats.
import type { Finish } from "../../../model/turn/reply.ts";
import type { Draft } from "./draft.ts";
import { Fault } from "./failures.ts";

/** Some servers put these on chunks in the middle of a reply. */
const NO_REASON = /^(|null|none|normal|finish_reason_unspecified)$/;
const FOR_A_CALL = /^(tool_use|tool_calls?|function_call)$/;

const FINISHES: readonly [Finish, RegExp][] = [
  [
    "stop",
    /^(stop(ped|_sequence|_word)?|end(_turn|_of_(turn|text))?|eos(_token)?|completed?|finished|done)$/,
  ],
  ["stop", FOR_A_CALL],
  ["length", /^((model_|max_)?length|max_(output_)?tokens|model_context_window_exceeded|pause_turn)$/],
  [
    "refusal",
    /^(refusal|content_filter(ed)?|(image_)?safety|model_armor|sensitive|recitation|prohibited_content|blocklist|spii|guardrail_intervened)(:|$)/,
  ],
  ["bad_call", /malformed_(function_call|tool_use)|^unexpected_tool_call$/],
];

/** The server's own fault, so the same request may well succeed. */
const BROKEN_OFF = /error|timeout|^(abort(ed)?|cancell?ed|failed|insufficient_system_resource)$/;

/** Ends the draft for this reason, or throws if the provider broke the reply off. */
export function readFinish(draft: Draft, reason: string, explanation = ""): void {
  // Gateways also write "endTurn" and "tool-calls".
  const word = reason.replace(/(?<=[a-z])(?=[A-Z])|-/g, "_").toLowerCase();
  if (NO_REASON.test(word)) return;
  const [finish] = FINISHES.find(([, known]) => known.test(word)) ?? [];
  const quoted = `finish reason ${JSON.stringify(reason)}`;
  if (finish === undefined && BROKEN_OFF.test(word))
    throw new Fault("stream", `the provider broke off the reply (${quoted})`);
  // Of several reasons the worst counts: a later "stop" does not make a cut reply whole.
  if ((draft.finish ?? "stop") !== "stop" && finish !== "refusal") return;
  draft.announcesCall ||= FOR_A_CALL.test(word);
  if (finish === undefined || finish === "bad_call") draft.finishAs(finish ?? "unknown", quoted);
  else draft.finishAs(finish, explanation);
}
