// What a search sees of an event.
import { isNested } from "../../model/session/events.ts";
import type { Happening, HappeningOf } from "../journal/record.ts";
import { HISTORY_TOOL } from "../tools/history.ts";
import { letterIn } from "../views/conversation.ts";
import { labelOf, resultText } from "../views/words.ts";

/** Of a longer text, half of this is searched at each end. */
const MAX_SEARCHED_LENGTH = 1_000_000;

type Parts = HappeningOf<"output.message.completed">["data"]["message"]["content"];

/** Otherwise the "n" of an escaped line break would join the word after it. */
function unescaped(json: string): string {
  return json.replace(/\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/g, (escaped) => JSON.parse(`"${escaped}"`) as string);
}

function replyText(parts: Parts): string {
  const pieces = parts.flatMap((part) => {
    if (part.type !== "tool_call") return part.type === "text" ? [part.text] : [];
    return part.name === HISTORY_TOOL ? [] : [`${part.name} ${unescaped(part.arguments)}`];
  });
  return pieces.join("\n");
}

function wholeTextOf(happening: Happening): string | null {
  const { type, data } = happening;
  if (isNested(happening)) return null;
  if (type === "output.message.completed") return replyText(data.message.content);
  if (type === "tool.completed") return data.tool_name === HISTORY_TOOL ? null : resultText(data);
  return letterIn(happening);
}

/** Empty if the event is not searched. */
export function passageOf(happening: Happening): string {
  const text = wholeTextOf(happening) ?? "";
  const half = MAX_SEARCHED_LENGTH / 2;
  return text.length <= MAX_SEARCHED_LENGTH ? text : `${text.slice(0, half)} … ${text.slice(-half)}`;
}

/** The id and the label of each call that the event makes. */
export function callsIn({ type, data }: Happening): { id: string; label: string }[] {
  if (type !== "output.message.completed") return [];
  return data.message.content
    .filter((part) => part.type === "tool_call")
    .map((call) => ({ id: call.id, label: labelOf({ tool_name: call.name, arguments: call.arguments }) }));
}

export function describe({ type, data }: Happening, labelOfCall: (id: string) => string | undefined): string {
  switch (type) {
    case "input.message":
      return "the user's message";
    case "output.message.completed":
      return "your reply";
    case "tool.completed":
      return `result of ${labelOfCall(data.tool_call_id) ?? data.tool_name}`;
    case "job.ended":
    case "job.recalled":
      return `job ${labelOf(data)}`;
    default:
      return "a note from the engine";
  }
}
