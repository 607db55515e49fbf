// Which events belong to the conversation, once rewinds and forks have cut ranges out of it.
import type { ChainLink } from "../core/chain.ts";
import { type CommittedEvent, committedEventsOf } from "../core/record.ts";

/** Each rewind or fork, oldest first: its own sequence, and the one that it returned to. */
export type Lineage = readonly { readonly at: number; readonly to: number }[];

/** It reads only `to` from the data, so the event's texts need not be resolved. */
export function lineageAfter(lineage: Lineage, event: { type: string; data: object }, at: number): Lineage {
  const isCut = event.type === "session.rewound" || event.type === "session.forked";
  return isCut && "to" in event.data ? [...lineage, { at, to: Number(event.data.to) }] : lineage;
}

/** Gives a test of whether an event was part of the conversation as it stood at `sequence`. */
export function keptAt(lineage: Lineage, sequence: number): (event: number) => boolean {
  const ranges: { first: number; last: number }[] = [];
  let last = sequence;
  for (const { at, to } of lineage.toReversed()) {
    if (at > last) continue;
    ranges.push({ first: at, last });
    last = to;
  }
  ranges.push({ first: 1, last });
  return (event) => ranges.some((range) => range.first <= event && event <= range.last);
}

/** The events of the conversation as it stood at `sequence`, in order. */
export async function* conversationAt(
  links: AsyncIterable<ChainLink>,
  lineage: Lineage,
  sequence: number,
): AsyncGenerator<CommittedEvent> {
  const isKept = keptAt(lineage, sequence);
  for await (const { record, after, texts } of links) {
    yield* committedEventsOf(record, after.sequence, texts).filter((event) => isKept(event.sequence));
    if (after.sequence + record.events.length >= sequence) return;
  }
}
