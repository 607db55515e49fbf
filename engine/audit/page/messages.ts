// Which events are steps of the conversation, and what each shows.
import type { Event } from "../../../model/session/schema/events.ts";
import { messageForModel } from "../../views/prompt/conversation.ts";
import { jobsNote } from "../../views/prompt/messages.ts";
import type { Call, EntryNumber, Message, ReplyPart } from "./data.ts";
import { type SeenEvent, unlessMalformed } from "./seen-event.ts";
import type { Tables } from "./string-tables.ts";

/** They say nothing to the model, but the conversation makes no sense without them. */
const LANDMARKS: readonly Event["type"][] = [
  "session.rewound",
  "session.forked",
  "turn.resumed",
  "turn.interrupted",
  "turn.suspended",
  "undo.refused",
  "undo.completed",
  "turn.completed",
  "turn.failed",
  "turn.limited",
  "turn.cancelled",
  "output.message.discarded",
  "provider.fallback",
  "context.compacted",
  "context.omitted",
  "verify.completed",
  "child.merged",
  "child.kept_aside",
];

function noteIn({ committed }: SeenEvent): string | null {
  if (committed === null) return null;
  if (committed.type !== "output.message.started") return unlessMalformed(() => messageForModel(committed));
  return committed.data.jobs_note ? jobsNote(committed.data.running_jobs) : null;
}

/** `request` is the event that last asked the model. The entry's calls must have been filled in. */
export function messagesOf(
  seen: SeenEvent,
  request: EntryNumber,
  calls: readonly Call[],
  { phrases, texts }: Tables,
): Message[] {
  const { context, entry, place } = seen;
  const { type, data } = context.event;
  const ids = [...(entry.calls ?? [])];
  if (type === "session.created" || type === "session.configured") return [{ kind: "setup", place }];
  if (type === "input.message")
    return data.message.content.map(({ text }) => ({
      kind: "user",
      place,
      text: texts.putWhole(text, context.text(text)),
    }));
  if (type === "output.message.completed") {
    const parts = data.message.content.flatMap((part): ReplyPart[] => {
      if (part.type === "tool_call") return ids.splice(0, 1).map((call) => ({ kind: "call", call }));
      if (part.text.bytes === 0) return [];
      return [{ kind: part.type, text: texts.put(part.text, context.text(part.text)) }];
    });
    return [{ kind: "reply", place, model: phrases.put(data.model), request, parts }];
  }

  // No reply holds a user's own command, or a call that the user's own cell makes.
  const own = ids.filter((id) => calls[id]?.message === place);
  if (own.length > 0) return own.map((call) => ({ kind: "command", place, call }));
  const note = noteIn(seen);
  if (note !== null) return [{ kind: "note", place, text: texts.putString(note) }];
  return LANDMARKS.includes(type) || type.startsWith("input.") ? [{ kind: "event", place }] : [];
}
