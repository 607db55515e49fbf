// Walks a journal event by event, and gives each with all that its rule could see.

import { evolve, NEW_SESSION } from "../../../model/session/evolve.ts";
import { workOf } from "../../../model/session/lookup.ts";
import { type Event, type EventOf, isNested } from "../../../model/session/schema/events.ts";
import type { TextRef } from "../../../model/session/schema/facts.ts";
import type { Input } from "../../../model/session/schema/inputs.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import type { ChainLink } from "../../core/chain.ts";
import type { JournalRecord } from "../../core/record.ts";
import { labelOf } from "../../views/prompt/messages.ts";
import { shortName } from "../../views/transcript/subagent-lines.ts";
import { many } from "./amounts.ts";

export interface EventContext<Decided extends Event = Event> {
  sequence: number;
  event: Decided;
  input: Input;
  record: JournalRecord;
  /** The state when the input arrived. */
  stateAtInput: SessionState;
  /** The state just before the event, so after the earlier events of its record. */
  state: SessionState;
  /** For an early end that waited for a snapshot of the directory: the event at which it was decided. */
  decidedAt?: EventContext | undefined;
  /** A text of this record, or null if it was left out. */
  text(ref: TextRef): string | null;
  /** A call, a job or a subagent as a person knows it, such as "bash npm test". */
  label(id: string): string;
}

export type EventContextOf<Type extends Event["type"]> = EventContext<EventOf<Type>>;

interface Work {
  id: string;
  name: string;
  arguments: TextRef;
}

export function isSubagentJob({ data, next }: EventOf<"job.started">): boolean {
  return next.jobs?.[data.job_id]?.child !== undefined;
}

function workNamedIn(event: Event): Work[] {
  const { type, data } = event;
  if (type === "tool.started" && isNested(event)) return [data.tool_call];
  if (type === "tool.completed" && data.arguments !== undefined)
    return [{ id: data.tool_call_id, name: data.tool_name, arguments: data.arguments }];
  if (type === "output.message.completed")
    return data.message.content.filter((part) => part.type === "tool_call");
  if (type === "job.started" && !isSubagentJob(event))
    return [{ id: data.job_id, name: data.tool_name, arguments: data.arguments }];
  return [];
}

function labelFor({ name, arguments: ref }: Work, text: string | null): string {
  if (text === null) return `${name} (${many(ref.bytes, "byte")} of arguments)`;
  return labelOf({ tool_name: name, arguments: text }, 80);
}

/** A rewind can bring back a waiting end, but as another object than the one that the snapshot's event assigned. */
function isEndOf(snapshot: EventContext, { event, state }: EventContext): boolean {
  const { ending } = snapshot.event.next;
  const isEnd = event.type === "turn.failed" || event.type === "turn.limited";
  return isEnd && state.ending === ending && event.data.reason === ending?.why.reason;
}

/** To be given one journal's links, in order. */
export class EventContexts {
  /** Later events name work by its id alone. */
  readonly #labels = new Map<string, string>();
  readonly #label = (id: string): string => this.#labels.get(id) ?? this.#labels.get(workOf(id)) ?? id;
  #state = NEW_SESSION;
  #pendingSnapshot: EventContext | undefined;

  #learnLabels(event: Event, text: EventContext["text"]): void {
    const { type, data } = event;
    for (const work of workNamedIn(event))
      this.#labels.set(workOf(work.id), labelFor(work, text(work.arguments)));
    if (type === "child.spawned")
      this.#labels.set(data.child_id, `subagent ${shortName(data.child_id, data.name && text(data.name))}`);
    if (type === "child.spawned" || type === "child.reassigned")
      this.#labels.set(data.job_id, this.#label(data.child_id));
  }

  *of({ record, texts }: ChainLink): Generator<EventContext> {
    const text = (ref: TextRef): string | null => texts.get(ref.$text) ?? null;
    const shared = { input: record.input, record, stateAtInput: this.#state, text, label: this.#label };
    for (const event of record.events) {
      const state = this.#state;
      this.#learnLabels(event, text);
      const context = { ...shared, sequence: state.sequence + 1, event, state };
      if (event.type === "tree.reading") this.#pendingSnapshot = context;
      yield this.#pendingSnapshot && isEndOf(this.#pendingSnapshot, context)
        ? { ...context, decidedAt: this.#pendingSnapshot }
        : context;
      this.#state = evolve(state, event);
    }
  }
}

export async function* eventContextsOf(links: AsyncIterable<ChainLink>): AsyncGenerator<EventContext> {
  const contexts = new EventContexts();
  for await (const link of links) yield* contexts.of(link);
}
