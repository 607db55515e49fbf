// The calls that code in the kernel makes.
import {
  nested_call_settles_exactly_once,
  nested_calls_leave_the_turn_alone,
  refused_call_never_starts,
} from "../../../laws/session/calls.ts";
import { exactTime } from "./amounts.ts";
import type { EventContextOf } from "./event-context.ts";
import type { ExplanationParts } from "./explainer.ts";

export function nestedStart(
  { event, label }: EventContextOf<"tool.started">,
  parent: string,
): ExplanationParts {
  return {
    title: `Started by a cell: ${label(event.data.tool_call.id)}`,
    tone: "quiet",
    state: [
      ["Made by the code of", label(parent)],
      ["The policy allows it", "yes"],
    ],
    outcome: "It is judged as the model's call of that tool is, and is in the journal before it acts.",
    laws: { refused_call_never_starts, nested_call_settles_exactly_once },
  };
}

export function nestedEnd({ event: { data }, label }: EventContextOf<"tool.completed">): ExplanationParts {
  return {
    title: `${data.exit_code ? `exit ${data.exit_code}` : data.status} after ${exactTime(data.duration_ms)}`,
    tone: data.success ? "good" : "bad",
    state: [["Made by the code of", label(data.parent_call_id ?? "")]],
    outcome: "The result goes to the code that asked. The model reads only what that code prints.",
    laws: { nested_call_settles_exactly_once, nested_calls_leave_the_turn_alone },
  };
}
