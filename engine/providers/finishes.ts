// The reasons that servers give for the end of a reply. Gateways pass on those of the format behind them,
// so one table serves all three formats.
import type { Finish } from "../../model/reply.ts";
import type { Draft } from "./draft.ts";
import { Fault } from "./failures.ts";

const FINISHES: readonly [Finish, RegExp][] = [
  ["stop", /^(stop|end_turn|stop_sequence|tool_use|tool_calls?|function_call|eos(_token)?|end|completed?)$/],
  ["length", /^((model_)?length|max_(output_)?tokens|model_context_window_exceeded|pause_turn)$/],
  [
    "refusal",
    /^(refusal|content_filter(ed)?|safety|sensitive|recitation|prohibited_content|blocklist|spii|guardrail_intervened)(:|$)/,
  ],
  ["bad_call", /malformed_(function_call|tool_use)|^unexpected_tool_call$/],
];

/** The server's own fault, so the same request may well succeed. */
const BROKEN_OFF = /error|timeout|^(abort(ed)?|cancell?ed|failed|insufficient_system_resource)$/;

/** Ends the draft for this reason, or throws if the provider broke the reply off. */
export function readFinish(draft: Draft, reason: string, explanation = ""): void {
  const word = reason.toLowerCase();
  const [finish] = FINISHES.find(([, known]) => known.test(word)) ?? [];
  const quoted = `finish reason ${JSON.stringify(reason)}`;
  if (finish === undefined && BROKEN_OFF.test(word))
    throw new Fault("stream", `the provider broke off the reply (${quoted})`);
  if (finish === undefined || finish === "bad_call") draft.finishAs(finish ?? "unknown", quoted);
  else draft.finishAs(finish, explanation);
}
