// A session's conversation as messages.
import * as z from "zod";
import { isNested } from "../../../model/session/schema/events.ts";
import { idFor } from "../../base/ids.ts";
import type { CommittedEvent } from "../../core/record.ts";
import type { SessionRow, Store } from "../../core/store.ts";
import type { ToolImage } from "../../core/tool.ts";
import { journaledEvent } from "../../views/events.ts";
import { keptAt, type Lineage, lineageAfter } from "../../views/lineage.ts";
import { refusalText } from "../../views/prompt/messages.ts";
import { JsonObject } from "./api.ts";
import { committedIn } from "./events/list.ts";
import { ReplyList } from "./lists.ts";
import { eventsBack } from "./reverse-scan.ts";

const Part = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), text: z.string() }),
  z
    .object({
      type: z.literal("image"),
      media_type: z.string(),
      width: z.int(),
      height: z.int(),
      bytes: z.int(),
    })
    .describe("Its data is in the event input.message."),
  z.object({ type: z.literal("tool_call"), id: z.string(), name: z.string(), arguments: JsonObject }),
  z.object({
    type: z.literal("tool_result"),
    tool_call_id: z.string(),
    result: z.string(),
    error: z.string().optional(),
  }),
]);
type Part = z.infer<typeof Part>;

export const MessageJson = z
  .object({
    id: z.string(),
    session_id: z.string(),
    sequence: z.int().describe("That of its event, or 0 while it waits to be journaled."),
    role: z.enum(["user", "agent", "tool_result"]),
    content: z.array(Part),
    thinking: z.string().optional(),
    created_at: z.string(),
  })
  .meta({ id: "Message" });
export type MessageJson = z.infer<typeof MessageJson>;

export function imageParts(images: readonly ToolImage[] = []): Part[] {
  return images.map(({ base64: _, ...facts }) => ({ type: "image", ...facts }));
}

function messageIn(session_id: string, event: CommittedEvent): MessageJson | null {
  if (isNested(event)) return null;
  const { type, data, sequence, ts } = journaledEvent(session_id, event);
  const place = { session_id, sequence, created_at: ts };
  if (type === "tool.completed") {
    const { tool_call_id, text = "", status } = data;
    const failed = data.success === false ? (data.error ?? refusalText(data) ?? status) : undefined;
    const content = [{ type: "tool_result" as const, tool_call_id, result: text, error: failed }];
    return { id: idFor("message", `${tool_call_id} ${sequence}`), role: "tool_result", content, ...place };
  }
  if (type !== "input.message" && type !== "output.message.completed") return null;
  const { id, role, content: parts } = data.message;
  const thinking = parts.map((part) => (part.type === "thinking" ? part.text : "")).join("");
  const content = parts.filter((part) => part.type !== "thinking") as Part[];
  if (type === "input.message") content.push(...imageParts(data.images));
  return { id, role, content, ...(thinking !== "" && { thinking }), ...place };
}

/** The newest of those up to the sequence `last`, without what rewinds and forks have cut out. */
export async function listMessages(
  store: Store,
  { id, head }: SessionRow,
  { last, limit }: { last: number; limit: number | undefined },
): Promise<ReplyList<MessageJson>> {
  const cuts = [];
  for await (const cut of eventsBack(store, id, head.sequence, ["session.rewound", "session.forked"]))
    cuts.push(cut);
  let lineage: Lineage = [];
  for (const cut of cuts.reverse()) lineage = lineageAfter(lineage, cut, cut.sequence);
  const isKept = keptAt(lineage, head.sequence);

  const list = new ReplyList<MessageJson>(limit);
  for await (const event of committedIn(store, id, 0, Math.min(last, head.sequence))) {
    const message = isKept(event.sequence) ? messageIn(id, event) : null;
    if (message !== null) list.add(message, "last");
  }
  return list;
}

/** A user's message, whether it is journaled or still waiting. */
export async function findMessage(
  store: Store,
  sessionId: string,
  id: string,
  now: Date,
): Promise<MessageJson | null> {
  // The inbox comes first, as a message moves from there to the journal.
  const waiting = (await store.inbox(sessionId)).find(({ key }) => key === id);
  if (waiting !== undefined) {
    const content = [{ type: "text" as const, text: waiting.text }, ...imageParts(waiting.images)];
    return { id, session_id: sessionId, sequence: 0, role: "user", content, created_at: now.toISOString() };
  }
  const [row] = await store.find(sessionId);
  for await (const { data, sequence } of eventsBack(store, sessionId, row?.head.sequence ?? 0, [
    "input.message",
  ])) {
    if (data.message.id !== id) continue;
    for await (const event of committedIn(store, sessionId, sequence - 1, sequence))
      return messageIn(sessionId, event);
  }
  return null;
}
