// One event, whole, as the model first saw it. It comes from the journal and needs no index.
import { isNested } from "../../../model/session/schema/events.ts";
import type { CommittedEventOf } from "../../core/record.ts";
import { messageForModel } from "../../views/prompt/conversation.ts";
import { resultText } from "../../views/prompt/messages.ts";
import type { RecalledEvent } from "./history.ts";
import { eventAt, eventsOfRecord, type HistorySource, recordsAfter } from "./source.ts";

type Reply = CommittedEventOf<"output.message.completed">;

/** The sequence of each call's result, by the call's id. All come before the next request. */
async function resultsOf(source: HistorySource, reply: Reply): Promise<Map<string, number>> {
  const results = new Map<string, number>();
  for await (const sealed of recordsAfter(source, reply.sequence)) {
    for (const { type, data, sequence } of await eventsOfRecord(source, sealed)) {
      if (sequence <= reply.sequence || !source.isMember(sequence)) continue;
      if (type === "output.message.started") return results;
      if (type === "tool.completed") results.set(data.tool_call_id, sequence);
    }
  }
  return results;
}

/** A digest refers to the reply that made a call, so the reply gives the number of each result. */
async function replyText(source: HistorySource, reply: Reply): Promise<string> {
  const results = await resultsOf(source, reply);
  const pieces = reply.data.message.content.flatMap((part) => {
    if (part.type !== "tool_call") return part.type === "text" ? [part.text] : [];
    const result = results.has(part.id) ? `, whose result is #${results.get(part.id)}` : "";
    return [`[Call of ${part.name}${result}] ${part.arguments}`];
  });
  return pieces.join("\n");
}

export async function recallEvent(source: HistorySource, sequence: number): Promise<RecalledEvent | null> {
  const event = source.isMember(sequence) ? await eventAt(source, sequence) : undefined;
  if (event === undefined || isNested(event)) return null;
  if (event.type === "tool.completed")
    return { text: resultText(event.data), images: event.data.images ?? [] };
  const text =
    event.type === "output.message.completed" ? await replyText(source, event) : messageForModel(event);
  return text === null ? null : { text, images: (event.type === "input.message" && event.data.images) || [] };
}
