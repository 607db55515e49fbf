// A view is an immutable value, folded from events. Its step is written as if it mutated, and immer makes the copy.
import { type Draft, enableMapSet, Immer } from "immer";
import type { CommittedEvent } from "../core/record.ts";
import { BATCH_EVENTS } from "../core/restore.ts";

enableMapSet();

/** The types keep a view read-only. Freezing would also walk and freeze the events that it refers to. */
const { produce } = new Immer({ autoFreeze: false });

/** A step must look things up by key. Iterating over a draft makes a proxy for every item. */
export type FoldStep<View> = (draft: Draft<View>, event: CommittedEvent) => void;

export type Fold<View> = (view: View, events: readonly CommittedEvent[]) => View;

/** A changed part is copied once for all of `events`, so pass as many at a time as there are. */
export function defineFold<View>(step: FoldStep<View>): Fold<View> {
  return (view, events) =>
    produce(view, (draft: Draft<View>) => {
      for (const event of events) step(draft, event);
    });
}

/** Groups stored events for a fold. */
export async function* inBatches(events: AsyncIterable<CommittedEvent>): AsyncGenerator<CommittedEvent[]> {
  let batch: CommittedEvent[] = [];
  for await (const event of events) {
    if (batch.push(event) < BATCH_EVENTS) continue;
    yield batch;
    batch = [];
  }
  yield batch;
}

export async function foldStored<View>(
  fold: Fold<View>,
  initial: View,
  events: AsyncIterable<CommittedEvent>,
): Promise<View> {
  let view = initial;
  for await (const batch of inBatches(events)) view = fold(view, batch);
  return view;
}
