// Which events belong to the conversation, once rewinds and forks have cut stretches out of it.
import type { ChainLink } from "../core/chain.ts";
import { type CommittedEvent, committedEventsOf } from "../core/record.ts";

interface Stretch {
  first: number;
  last: number;
}

export class Lineage {
  readonly #returns: { at: number; to: number }[] = [];

  get hasCuts(): boolean {
    return this.#returns.length > 0;
  }

  /** It needs only `to` of an event's data, so events with and without their texts both serve. */
  see({ type, data }: { type: string; data: object }, sequence: number): void {
    const goesBack = type === "session.rewound" || type === "session.forked";
    if (goesBack && "to" in data) this.#returns.push({ at: sequence, to: Number(data.to) });
  }

  /** Whether each event was part of the conversation as it stood at `sequence`. */
  membersAt(sequence: number): (event: number) => boolean {
    const stretches: Stretch[] = [];
    let last = sequence;
    for (const { at, to } of this.#returns.toReversed()) {
      if (at > last) continue;
      stretches.push({ first: at, last });
      last = to;
    }
    stretches.push({ first: 1, last });
    return (event) => stretches.some((stretch) => stretch.first <= event && event <= stretch.last);
  }
}

/** The events of the conversation as it stood at `sequence`, in order. */
export async function* conversationAt(
  links: AsyncIterable<ChainLink>,
  lineage: Lineage,
  sequence: number,
): AsyncGenerator<CommittedEvent> {
  const isMember = lineage.membersAt(sequence);
  for await (const { record, after, texts } of links) {
    yield* committedEventsOf(record, after.sequence, texts).filter((committed) =>
      isMember(committed.sequence),
    );
    if (after.sequence + record.events.length >= sequence) return;
  }
}
