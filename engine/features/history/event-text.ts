// The searchable text and the label of an event.
import { isNested } from "../../../model/session/schema/events.ts";
import type { CommittedEvent, CommittedEventOf } from "../../core/record.ts";
import { messageForModel } from "../../views/prompt/conversation.ts";
import { labelOf, resultText } from "../../views/prompt/messages.ts";
import { HISTORY_TOOL } from "./history.ts";

/** A longer text is searched only at its start and its end. */
const MAX_SEARCHED_LENGTH = 1_000_000;

type Parts = CommittedEventOf<"output.message.completed">["data"]["message"]["content"];

/** Otherwise the "n" of an escaped line break would join the word after it. */
function unescapeJson(json: string): string {
  return json.replace(/\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/g, (escaped) => JSON.parse(`"${escaped}"`) as string);
}

function replyText(parts: Parts): string {
  const pieces = parts.flatMap((part) => {
    if (part.type !== "tool_call") return part.type === "text" ? [part.text] : [];
    return part.name === HISTORY_TOOL ? [] : [`${part.name} ${unescapeJson(part.arguments)}`];
  });
  return pieces.join("\n");
}

function wholeTextOf(event: CommittedEvent): string | null {
  const { type, data } = event;
  if (isNested(event)) return null;
  if (type === "output.message.completed") return replyText(data.message.content);
  if (type === "tool.completed") return data.tool_name === HISTORY_TOOL ? null : resultText(data);
  return messageForModel(event);
}

/** Empty if the event is not searched. */
export function searchableText(event: CommittedEvent): string {
  const text = wholeTextOf(event) ?? "";
  const half = MAX_SEARCHED_LENGTH / 2;
  return text.length <= MAX_SEARCHED_LENGTH ? text : `${text.slice(0, half)} … ${text.slice(-half)}`;
}

/** The id and the label of each call that the event makes. */
export function callsIn({ type, data }: CommittedEvent): { id: string; label: string }[] {
  if (type !== "output.message.completed") return [];
  return data.message.content
    .filter((part) => part.type === "tool_call")
    .map((call) => ({ id: call.id, label: labelOf({ tool_name: call.name, arguments: call.arguments }) }));
}

export function labelOfEvent(
  { type, data }: CommittedEvent,
  labelOfCall: (id: string) => string | undefined,
): string {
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
