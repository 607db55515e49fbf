// Rewinds a session: reads the past from the journal, and hands it to the rules as facts.

import { inspect } from "node:util";
import { isOpen } from "../../model/turn/turn.ts";
import { findSession } from "../adapters/store/find.ts";
import { badInput } from "../base/errors.ts";
import type { Loop } from "../core/loop.ts";
import { readJournal } from "../core/read.ts";
import type { CommittedEvent } from "../core/record.ts";
import type { SessionRow, Store } from "../core/store.ts";
import { lookBack } from "../views/look-back.ts";
import type { Undone } from "./changes/undo.ts";
import type { Host } from "./deps.ts";
import { withStoredSession } from "./journal-only-loop.ts";
import type { Runtime } from "./runtime.ts";

/** The jobs that started after the target: those that have ended, and those that have yet to. */
export interface OrphanedJobs {
  stoppedJobs: string[];
  stoppingJobs: string[];
}

export interface Rewound extends OrphanedJobs {
  /** The last event that was kept. */
  to: number;
  /** If the files were rewound too. */
  files?: Undone;
}

export interface RewindOptions {
  /** Also undoes the changes to files since that event. */
  files?: boolean | undefined;
  /** As for an undo. */
  force?: boolean | undefined;
}

export function checkTarget({ id, head }: SessionRow, target: number, first: number): void {
  if (Number.isInteger(target) && target >= first && target <= head.sequence) return;
  throw badInput(
    `${id} has no event ${inspect(target)}; give a sequence from ${first} to ${head.sequence}, as "lawful show" lists them`,
  );
}

function completionIn(events: readonly CommittedEvent[]): OrphanedJobs | undefined {
  const data = events.find((committed) => committed.type === "rewind.completed")?.data;
  return data && { stoppedJobs: data.stopped_jobs, stoppingJobs: data.stopping_jobs };
}

/** The state tracks one rewind at a time, so wait for the previous one to complete. */
export async function afterEarlierRewind(runtime: Runtime): Promise<void> {
  await runtime.until((state) => state.rewinding === null);
}

/** To be called before the rewind is submitted, since its own record may complete it. */
export function nextCompletion(runtime: Runtime): Promise<OrphanedJobs> {
  const completion = runtime
    .until((_, events) => completionIn(events) !== undefined)
    .then((events) => completionIn(events) as OrphanedJobs);
  // Nobody waits for it if the rewind fails first.
  completion.catch(() => {});
  return completion;
}

/** The last event kept, or null if the journal grew while it was being read. */
async function tryToRewind(runtime: Runtime, target: number): Promise<number | null> {
  const { loop } = runtime;
  const { store, id, views } = runtime.deps;
  await loop.submit(() => ({ type: "halt" }));
  await runtime.until((state) => !isOpen(state.phase));

  // Use the loop's head. If the store's ever differed from it, the retries would never end.
  const { sequence: readAt } = loop.head;
  const row = await findSession(store, id);
  const { past, texts } = await lookBack(readJournal(store, row), target, row.head.sequence);
  await views.prepareRewind(readJournal(store, row), past.to);
  const events = await loop.submit((_, reuse) => {
    reuse(texts);
    const isStale = loop.head.sequence !== readAt || isOpen(loop.state.phase);
    return isStale ? null : { type: "rewind", past };
  });
  return events.length === 0 ? null : past.to;
}

/** If `undo` throws, nothing is rewound. */
export async function rewindOpen(
  runtime: Runtime,
  target: number,
  undo?: () => Promise<Undone>,
): Promise<Rewound> {
  const { store, id } = runtime.deps;
  // Later requests wait for the rewind's record, but not for its jobs to stop.
  const { to, completion, files } = await runtime.inOrder(async () => {
    checkTarget(await findSession(store, id), target, 0);
    await afterEarlierRewind(runtime);
    const files = await undo?.();
    const completion = nextCompletion(runtime);
    // Only jobs and messages can add to the journal meanwhile, and both are bounded.
    for (;;) {
      const to = await tryToRewind(runtime, target);
      if (to !== null) return { to, completion, files };
    }
  });
  return { to, ...(await completion), ...(files && { files }) };
}

/** For a session that nobody has open, so that no job of it runs. It needs no key and no directory. */
export async function rewindStored(
  host: Host,
  store: Store,
  stored: SessionRow,
  target: number,
  undo?: (loop: Loop) => Promise<Undone>,
): Promise<Rewound> {
  checkTarget(stored, target, 0);
  return withStoredSession(host, store, stored.id, async (loop) => {
    const files = await undo?.(loop);
    const row = await findSession(store, stored.id);
    const { past, texts } = await lookBack(readJournal(store, row), target, row.head.sequence);
    const events = await loop.submit((_, reuse) => {
      reuse(texts);
      return { type: "rewind", past };
    });
    return {
      to: past.to,
      stoppedJobs: [],
      stoppingJobs: [],
      ...completionIn(events),
      ...(files && { files }),
    };
  });
}
