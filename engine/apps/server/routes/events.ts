// A session's events, as a list and as a stream.
import * as z from "zod";
import { jsonLine } from "../../../base/json-line.ts";
import { followJournal } from "../../hosting/follow.ts";
import { type Api, jsonReply, SessionParams, sessionRow } from "../api.ts";
import type { ServerDeps } from "../deps.ts";
import { ApiEvent, ApiEventMapper } from "../events/api-event.ts";
import { listEvents } from "../events/list.ts";
import { cursorAt, type EventCursor, isOfTypes, ListQuery, StreamQuery } from "../events/query.ts";
import { streamOf } from "../stream.ts";
import { yieldingStore } from "../yielding-store.ts";

const EventList = z.object({ data: z.array(ApiEvent), has_more: z.boolean() });

const STREAM_HEADERS = {
  "content-type": "text/event-stream",
  "cache-control": "no-cache",
  "x-accel-buffering": "no",
};

interface Subscription {
  sessionId: string;
  cursor: EventCursor;
  query: z.infer<typeof StreamQuery>;
  signal: AbortSignal;
}

/** It sends no closing event, since clients lose the events that share a chunk with one. */
async function* frames(deps: ServerDeps, { sessionId, cursor, query, signal }: Subscription) {
  yield 'event: connected\ndata: {"status":"connected"}\n\n';
  const store = yieldingStore(deps.store, signal);
  // The cursor's own event is read again, for the events derived from it.
  const after = Math.max(0, cursor.sequence - 1);
  const mapper = await ApiEventMapper.after(store, sessionId, after);
  for await (const source of followJournal({ store, bus: deps.bus, sessionId, after, signal })) {
    const events = (await mapper.eventsOf(source)).slice(
      source.sequence === cursor.sequence ? cursor.delivered : 0,
    );
    for (const event of events.filter((each) => isOfTypes(each, query)))
      yield `event: ${event.type}\nid: ${event.id}\ndata: ${jsonLine(event)}\n`;
  }
}

export function addEventRoutes(api: Api, deps: ServerDeps): void {
  api.openapi(
    {
      method: "get",
      path: "/sessions/{id}/events",
      summary: "List a session's events",
      request: { params: SessionParams, query: ListQuery },
      responses: { 200: jsonReply(EventList, "Oldest first, unless order_desc is set.") },
    },
    async ({ req, json }) => {
      const row = await sessionRow(deps, req.valid("param").id);
      return json(await listEvents(yieldingStore(deps.store, req.raw.signal), row, req.valid("query")), 200);
    },
  );

  api.openapi(
    {
      method: "get",
      path: "/sessions/{id}/sse",
      summary: "Stream a session's events, from the start or from a cursor",
      request: {
        params: SessionParams,
        query: StreamQuery,
        headers: z.object({ "last-event-id": z.string().optional() }),
      },
      responses: {
        200: {
          description: "A frame for each event.",
          content: { "text/event-stream": { schema: ApiEvent } },
        },
      },
    },
    async ({ req }) => {
      const [row, query] = [await sessionRow(deps, req.valid("param").id), req.valid("query")];
      // An EventSource reconnects to its first URL, so the header is the newer of the two.
      const cursor = cursorAt(row, req.valid("header")["last-event-id"] || query.since_id);
      const texts = (signal: AbortSignal) => frames(deps, { sessionId: row.id, cursor, query, signal });
      return new Response(streamOf(deps, { texts, heartbeat: ": heartbeat\n\n" }), {
        headers: STREAM_HEADERS,
      });
    },
  );
}
