// What several session laws read from an event or a state. They borrow no lookup of model/session/, which they test.

import type { Config } from "../../model/session/schema/config.ts";
import { type Event, isTurnEndType } from "../../model/session/schema/events.ts";
import type { ToolTraits } from "../../model/session/schema/facts.ts";
import type { PendingMessage, SessionState } from "../../model/session/schema/state.ts";
import type { RecordParts } from "../session-law.ts";

export function settingsOf({ config }: SessionState): Config {
  if (config === null) throw new Error("the session has no settings yet");
  return config;
}

export function toolOf(state: SessionState, name: string): ToolTraits | undefined {
  return settingsOf(state).tools.find((tool) => tool.name === name);
}

/** A call and its work have ids that differ only in their prefix. */
export function callIdOf(work: string): string {
  return `call${work.slice(work.indexOf("_"))}`;
}

export function jobIdOf(call: string): string {
  return `job${call.slice(call.indexOf("_"))}`;
}

export function without<Value>(table: Readonly<Record<string, Value>>, key: string): Record<string, Value> {
  if (!(key in table)) return table;
  const { [key]: _, ...rest } = table;
  return rest;
}

export function endsTurn({ type }: Event): boolean {
  return isTurnEndType(type);
}

export function startsRun({ type }: Event): boolean {
  return type === "turn.started" || type === "turn.resumed";
}

export function startsRound({ type, data }: Event): boolean {
  return type === "output.message.started" && data.attempt === 1;
}

/** The sequences of the mail that this event hands to the conversation, or null if it is no delivery. */
export function deliveredBy({ type, data }: Event): number[] | null {
  return type === "output.message.started" || type === "context.measuring" ? data.delivered : null;
}

/** The calls and the mail that a rewind or a fork brings back, or null for any other event. */
export function restoredBy({
  type,
  next,
}: Event): { calls: string[]; mail: [number, PendingMessage][] } | null {
  if (type !== "session.rewound" && type !== "session.forked") return null;
  const mail = Object.entries(next.mail ?? {}).flatMap(([sequence, letter]): [number, PendingMessage][] =>
    letter ? [[Number(sequence), letter]] : [],
  );
  return { calls: Object.keys(next.calls ?? {}).filter((id) => next.calls?.[id]), mail };
}

/** The jobs whose ends this result holds: the one that the jobs tool took, or the reports that were collected. */
export function endsHandedOver({ type, data }: Event): string[] {
  if (type !== "tool.completed") return [];
  const taken = data.job_status !== undefined && data.job_id !== undefined ? [data.job_id] : [];
  return [...taken, ...(data.collected ?? [])];
}

export function callsMadeIn(event: Event): string[] {
  if (event.type !== "output.message.completed") return [];
  return event.data.message.content.filter((part) => part.type === "tool_call").map(({ id }) => id);
}

/** The calls that have no result yet, after this event. */
export function unanswered(calls: string[], event: Event): string[] {
  if (event.type === "tool.completed") return calls.filter((id) => id !== event.data.tool_call_id);
  if (event.type === "output.message.completed") return calls.concat(callsMadeIn(event));
  return restoredBy(event)?.calls ?? calls;
}

/** The parts of a law that no `forbidden` event comes while a call has no result. */
export function neverInsideBatch(forbidden: (event: Event) => boolean): Omit<RecordParts<string[]>, "says"> {
  return {
    reads: "records",
    start: [],
    holds: (calls, event) => calls.length === 0 || !forbidden(event),
    track: unanswered,
  };
}

/** Whether a call is yet to start while the policies remember a run that has passed or may have, or keep a memory of the user's own. */
export function awaitsVerdictOnFiles({ calls, config, policyPast }: SessionState): boolean {
  const passes = Object.values(policyPast?.memory.passes ?? {});
  const isHeld = Object.values(calls).some(({ startedAt }) => startedAt === null);
  const remembers = Object.values(config?.policies?.conditions ?? {}).some(({ type }) => type === "remember");
  return isHeld && (remembers || passes.some(({ status }) => status === "passed" || status === "uncertain"));
}
