// Events as the API gives them: each with its context, and with a few that are derived from the journaled ones.

import * as z from "zod";
import { Currency } from "../../../../model/limits/budget.ts";
import { Event, givesResult, isTurnEndType, TURN_ENDS } from "../../../../model/session/schema/events.ts";
import { inMinorUnits } from "../../../base/amounts.ts";
import { eventId, replyIdOf } from "../../../base/ids.ts";
import type { Store } from "../../../core/store.ts";
import { explainEnd } from "../../../views/end-reasons.ts";
import type { SessionEvent } from "../../../views/events.ts";
import { idSchema, JsonObject } from "../api.ts";
import { eventsBack } from "../reverse-scan.ts";

const TURN_EDGES = [
  "turn.started",
  "turn.resumed",
  ...TURN_ENDS,
  "session.rewound",
  "session.forked",
] as const;

export const EVENT_TYPES: readonly string[] = [
  ...Event.options.map(({ shape }) => shape.type.value),
  ...["output.message.delta", "reason.thinking.delta", "tool.progress", "provider.waiting", "child.event"],
  ...["session.activated", "session.idled"],
];

const Context = z.object({ turn_id: z.string().optional(), input_message_id: z.string().optional() });
type Context = z.infer<typeof Context>;

export const ApiEvent = z
  .object({
    id: idSchema("event"),
    type: z.string(),
    ts: z.string(),
    session_id: idSchema("session"),
    sequence: z.int().optional().describe("Only a journaled event has one."),
    rule: z.string().optional(),
    context: Context,
    data: JsonObject,
  })
  .meta({ id: "Event" });
export type ApiEvent = z.infer<typeof ApiEvent>;

/** Derived events are numbered from here in their ids, which no live event reaches. */
const FIRST_DERIVED = 0xffff_fff0;

/** How many of a journaled event's API events a reader has received, given the live number in its cursor. */
export function deliveredAt(live: number): number {
  if (live === 0) return 1;
  return live >= FIRST_DERIVED ? live - FIRST_DERIVED + 2 : Number.POSITIVE_INFINITY;
}

function derivedFrom(event: SessionEvent, context: Context): Pick<ApiEvent, "type" | "data">[] {
  const idled = { type: "session.idled", data: { turn_id: context.turn_id } };
  if (event.type === "turn.started" || event.type === "turn.resumed")
    return [{ type: "session.activated", data: context }];
  if (event.type === "turn.unblocked" && event.data.was_suspended)
    return [{ type: "session.activated", data: context }];
  if (event.type === "turn.limited" && event.data.reason !== "budget_paused")
    return [{ type: "turn.failed", data: { ...event.data, error: limitInWords(event) } }, idled];
  return givesResult(event.type) ? [idled] : [];
}

/** Turns a session's events, given in order from any place, into those of the API. */
export class ApiEventMapper {
  readonly #store: Store;
  readonly #sessionId: string;
  #turn: Context = {};

  private constructor(store: Store, sessionId: string) {
    this.#store = store;
    this.#sessionId = sessionId;
  }

  /** For the events after this sequence. */
  static async after(store: Store, sessionId: string, sequence: number): Promise<ApiEventMapper> {
    const mapper = new ApiEventMapper(store, sessionId);
    for await (const edge of eventsBack(store, sessionId, sequence, TURN_EDGES)) {
      if (edge.type === "turn.started") mapper.#turn = edge.data;
      if (edge.type === "turn.resumed")
        mapper.#turn = await mapper.#startOf(edge.data.turn_id, edge.sequence);
      break;
    }
    return mapper;
  }

  async #startOf(turn_id: string, before: number): Promise<Context> {
    for await (const { data } of eventsBack(this.#store, this.#sessionId, before, ["turn.started"]))
      if (data.turn_id === turn_id) return data;
    return { turn_id };
  }

  async #contextOf({ type, data, sequence }: SessionEvent): Promise<Context> {
    if (type === "turn.started") this.#turn = data;
    if (type === "session.rewound" || type === "session.forked") this.#turn = {};
    if (type === "turn.resumed") this.#turn = await this.#startOf(data.turn_id, sequence);
    const context = this.#turn;
    if (isTurnEndType(type)) this.#turn = {};
    return type === "input.message" ? { ...context, input_message_id: data.message.id } : context;
  }

  /** The event itself, and then those derived from it. */
  async eventsOf(event: SessionEvent): Promise<ApiEvent[]> {
    const { ts, session_id, sequence = 0 } = event;
    const context = await this.#contextOf(event);
    const derived = derivedFrom(event, context).map(({ type, data }, index) => {
      const id = eventId(session_id, sequence, FIRST_DERIVED + index);
      return { id, type, ts, session_id, context, data };
    });
    const isStart = event.type === "output.message.started";
    const data = isStart
      ? { ...event.data, message_id: replyIdOf(event.data.turn_id, sequence) }
      : event.data;
    return [{ ...event, context, data: { ...data } }, ...derived];
  }
}

/** A public event's meter is in dollars or credits, and the message needs it in minor units. */
function limitInWords(event: Extract<SessionEvent, { type: "turn.limited" }>): string {
  const { meter } = event.data;
  const { data: currency } = Currency.safeParse(meter?.unit);
  const inRuleUnits = meter &&
    currency && {
      ...meter,
      used: inMinorUnits(currency, meter.used),
      limit: inMinorUnits(currency, meter.limit),
    };
  return explainEnd({ ...event, data: { ...event.data, meter: inRuleUnits ?? meter } });
}
