// Which events a request asks for.
import * as z from "zod";
import { badInput } from "../../../base/errors.ts";
import { positionOfEvent } from "../../../base/ids.ts";
import { clip } from "../../../base/text.ts";
import type { SessionRow } from "../../../core/store.ts";
import { idSchema, QueryFlag, queryCount } from "../api.ts";
import { MAX_LISTED } from "../lists.ts";
import { type ApiEvent, deliveredAt, EVENT_TYPES } from "./api-event.ts";

const MAX_NAMES = 25;

/** The key is repeated, or its values have commas between them. */
function listOf(name: z.ZodType<string, string>) {
  return z
    .union([z.string(), z.array(z.string())])
    .transform((given) => [given].flat().flatMap((text) => text.split(",").filter(Boolean)))
    .pipe(z.array(name).max(MAX_NAMES))
    .optional();
}

const EventType = z.string().refine((type) => EVENT_TYPES.includes(type), {
  error: ({ input }) => `there is no event type "${clip(String(input), 60)}"; use ${EVENT_TYPES.join(", ")}`,
});

export const StreamQuery = z.object({
  since_id: idSchema("event").optional(),
  types: listOf(EventType),
  exclude: listOf(EventType),
});

export const ListQuery = StreamQuery.extend({
  limit: queryCount(1, MAX_LISTED).describe("The last so many."),
  before_sequence: queryCount(0),
  after_sequence: queryCount(0),
  around: idSchema("event").optional(),
  window: queryCount(0, MAX_LISTED).describe("How many sequences on each side of `around`. By default 50."),
  from_ts: z.iso.datetime({ offset: true }).optional(),
  to_ts: z.iso.datetime({ offset: true }).optional(),
  turn_id: z.string().optional(),
  exec_id: z.string().optional().describe("No event has one."),
  trace_id: z.string().optional().describe("No event has one."),
  tags: listOf(z.string()).describe("No event has any."),
  tool_name: z.string().optional(),
  q: z.string().max(1024).optional().describe("Text that the event's data holds, in any case."),
  order_desc: QueryFlag,
});
export type ListQuery = z.infer<typeof ListQuery>;

/** A reader's position. One journaled event maps to several API events, of which it has received `delivered`. */
export interface EventCursor {
  sequence: number;
  delivered: number;
}

export function cursorAt({ id, head }: SessionRow, eventId: string | undefined): EventCursor {
  const place = eventId === undefined ? { sequence: 0, live: 0 } : positionOfEvent(id, eventId);
  if (place === null || place.sequence > head.sequence)
    throw badInput(`"${clip(eventId ?? "", 60)}" is no event of ${id}; give the id of one, or none`);
  return { sequence: place.sequence, delivered: deliveredAt(place.live) };
}

export function isOfTypes({ type }: ApiEvent, { types = [], exclude = [] }: ListQuery): boolean {
  return (types.length === 0 || types.includes(type)) && !exclude.includes(type);
}

function toolsIn({ data }: ApiEvent): unknown[] {
  const calls = [data.tool_call ?? data.tool_calls ?? []].flat() as { name: string }[];
  return [data.tool_name, ...calls.map(({ name }) => name)];
}

/** `text` is in lower case. */
function holds(value: unknown, text: string): boolean {
  if (typeof value !== "object" || value === null)
    return String(value ?? "")
      .toLowerCase()
      .includes(text);
  return Object.values(value).some((part) => holds(part, text));
}

export function matches(event: ApiEvent, query: ListQuery): boolean {
  const { from_ts, to_ts, turn_id, exec_id, trace_id, tags, tool_name, q } = query;
  if (!isOfTypes(event, query) || exec_id || trace_id || tags?.length) return false;
  if (from_ts && Date.parse(event.ts) < Date.parse(from_ts)) return false;
  if (to_ts && Date.parse(event.ts) > Date.parse(to_ts)) return false;
  if (turn_id && event.context.turn_id !== turn_id) return false;
  if (tool_name && !toolsIn(event).includes(tool_name)) return false;
  return !q || holds(event.data, q.toLowerCase());
}
