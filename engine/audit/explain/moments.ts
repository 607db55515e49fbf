// Walks a journal event by event, and gives each with all that its rule could see.
import type { Event, EventOf } from "../../../model/session/events.ts";
import { evolve, NEW_SESSION } from "../../../model/session/evolve.ts";
import type { TextRef } from "../../../model/session/facts.ts";
import type { Input } from "../../../model/session/inputs.ts";
import { workOf } from "../../../model/session/lookup.ts";
import type { SessionState } from "../../../model/session/state.ts";
import type { Link } from "../../journal/read.ts";
import type { JournalRecord } from "../../journal/record.ts";
import { labelOf } from "../../views/words.ts";
import { many } from "./amounts.ts";

export interface Moment<Decided extends Event = Event> {
  sequence: number;
  event: Decided;
  input: Input;
  record: JournalRecord;
  /** The state when the input arrived. */
  stateAtInput: SessionState;
  /** The state just before the event, so after the earlier events of its record. */
  state: SessionState;
  /** For an early end that waited for a reading of the tree: the moment at which it was decided. */
  decidedAt?: Moment | undefined;
  /** A text of this record, or null if it was left out. */
  text(ref: TextRef): string | null;
  /** A call or a job as a person knows it, such as "bash npm test". */
  label(id: string): string;
}

export type MomentOf<Type extends Event["type"]> = Moment<EventOf<Type>>;

interface Work {
  id: string;
  name: string;
  arguments: TextRef;
}

function workNamedIn({ type, data }: Event): Work[] {
  if (type === "output.message.completed")
    return data.message.content.filter((part) => part.type === "tool_call");
  if (type === "job.started") return [{ id: data.job_id, name: data.tool_name, arguments: data.arguments }];
  return [];
}

function labelFor({ name, arguments: ref }: Work, text: string | null): string {
  if (text === null) return `${name} (${many(ref.bytes, "byte")} of arguments)`;
  return labelOf({ tool_name: name, arguments: text }, 80);
}

/** A rewind can bring back a waiting end, but as another object than the one that the reading assigned. */
function isEndOf(reading: Moment, { event, state }: Moment): boolean {
  const { ending } = reading.event.next;
  const isEnd = event.type === "turn.failed" || event.type === "turn.limited";
  return isEnd && state.ending === ending && event.data.reason === ending?.why.reason;
}

export async function* momentsOf(links: AsyncIterable<Link>): AsyncGenerator<Moment> {
  // Later events name work by its id alone.
  const labels = new Map<string, string>();
  const label = (id: string): string => labels.get(workOf(id)) ?? id;
  let state = NEW_SESSION;
  let putOff: Moment | undefined;

  for await (const { record, texts } of links) {
    const text = (ref: TextRef): string | null => texts.get(ref.$text) ?? null;
    const shared = { input: record.input, record, stateAtInput: state, text, label };
    for (const event of record.events) {
      for (const work of workNamedIn(event))
        labels.set(workOf(work.id), labelFor(work, text(work.arguments)));
      const moment = { ...shared, sequence: state.sequence + 1, event, state };
      if (event.type === "tree.reading") putOff = moment;
      yield putOff && isEndOf(putOff, moment) ? { ...moment, decidedAt: putOff } : moment;
      state = evolve(state, event);
    }
  }
}
