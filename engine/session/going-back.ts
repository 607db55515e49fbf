// Rewinds and forks. Both read the past from the journal and hand it to the rules as facts.
import { rmSync } from "node:fs";
import type { SetUp } from "../../model/session/inputs.ts";
import type { SessionState } from "../../model/session/state.ts";
import { isOpen } from "../../model/turn.ts";
import { badInput } from "../errors.ts";
import { sessionFolder } from "../home.ts";
import { newId } from "../ids.ts";
import { findSession } from "../journal/find.ts";
import { JournalDamage, type Link, readJournal } from "../journal/read.ts";
import type { Happening } from "../journal/record.ts";
import type { SessionRow, Store } from "../journal/store.ts";
import { sha256, type Texts } from "../journal/texts.ts";
import { restore } from "../loop/restore.ts";
import { lookBack } from "../views/past.ts";
import { checkName } from "./plan.ts";
import type { Host, Runtime } from "./runtime.ts";
import { unattendedLoop } from "./unattended.ts";

export interface Rewound {
  /** The last event that was kept. */
  to: number;
  /** The jobs that started after it: those that have ended, and those that have yet to. */
  stoppedJobs: string[];
  stoppingJobs: string[];
}

function checkTarget({ id, head }: SessionRow, target: number, first: number): void {
  if (Number.isInteger(target) && target >= first && target <= head.sequence) return;
  throw badInput(
    `${id} has no event ${target}; give a sequence from ${first} to ${head.sequence}, as "lawful show" lists them`,
  );
}

function completionIn(happenings: readonly Happening[]): Omit<Rewound, "to"> | undefined {
  const data = happenings.find((happening) => happening.type === "rewind.completed")?.data;
  return data && { stoppedJobs: data.stopped_jobs, stoppingJobs: data.stopping_jobs };
}

const noRewindIsWaiting = (state: SessionState): boolean => state.rewinding === null;

/** Runs `begin`, which commits a rewind or a leaving, and waits for the orphans that it stops. */
async function stoppingOrphans(
  runtime: Runtime,
  begin: () => Promise<unknown>,
): Promise<Omit<Rewound, "to">> {
  const { completed } = await runtime.inOrder(async () => {
    await runtime.until(noRewindIsWaiting);
    // Listening starts first, since the same record may complete it.
    let begun = true;
    const completed = runtime.until((_, happenings) => !begun || completionIn(happenings) !== undefined);
    completed.catch(() => {});
    await begin().catch((error: unknown) => {
      begun = false;
      throw error;
    });
    return { completed };
  });
  return completionIn(await completed) ?? { stoppedJobs: [], stoppingJobs: [] };
}

export async function rewindOpen(runtime: Runtime, target: number): Promise<Rewound> {
  const { loop, parts } = runtime;
  const { store, id, views } = parts;
  let to = target;
  const jobs = await stoppingOrphans(runtime, async () => {
    checkTarget(await findSession(store, id), target, 0);
    await loop.submit(() => ({ type: "halt" }));
    await runtime.until((state) => !isOpen(state.phase));

    // A job may end while the journal is being read, and then it is read again. Jobs are few, and end once.
    for (let committed = false; !committed; ) {
      const row = await findSession(store, id);
      const { past, texts } = await lookBack(readJournal(store, row), target, row.head.sequence);
      await views.prepareRewind(readJournal(store, row), past.to);
      const happenings = await loop.submit((_, reuse) => {
        reuse(texts);
        return loop.head.sequence === row.head.sequence ? { type: "rewind", past } : null;
      });
      [committed, to] = [happenings.length > 0, past.to];
    }
  });
  return { to, ...jobs };
}

export function leaveFor(runtime: Runtime, { id, committedThrough }: Forked): Promise<Omit<Rewound, "to">> {
  return stoppingOrphans(runtime, () =>
    runtime.loop.submit(() => ({ type: "leave", fork: id, committedThrough })),
  );
}

/** For a session that nobody has open, so that it has no jobs. It needs no key and no directory. */
export async function rewindStored(
  host: Host,
  store: Store,
  stored: SessionRow,
  target: number,
): Promise<Rewound> {
  checkTarget(stored, target, 0);
  const ownership = await store.own(stored.id);
  try {
    const owned = await findSession(store, stored.id);
    const from = await restore(store, owned, () => {});
    const loop = unattendedLoop(host, store, { ...owned, epoch: ownership.epoch }, from);
    await loop.submit(() => ({ type: "open" }));

    const row = await findSession(store, stored.id);
    const { past, texts } = await lookBack(readJournal(store, row), target, row.head.sequence);
    await loop.submit((_, reuse) => {
      reuse(texts);
      return { type: "rewind", past };
    });
    return { to: past.to, stoppedJobs: [], stoppingJobs: [] };
  } finally {
    await ownership.release();
  }
}

export interface Forked {
  id: string;
  to: number;
  committedThrough: number;
}

/** Settings last, as they do over a rewind. Above all, what an import dropped must not come back. */
async function setupAfter(
  links: AsyncIterable<Link>,
  sequence: number,
): Promise<{ latest: SetUp | null; texts: Texts }> {
  let found: { latest: SetUp | null; texts: Texts } = { latest: null, texts: new Map() };
  try {
    for await (const {
      record: { input },
      after,
      texts,
    } of links) {
      const latest =
        input.type === "configure"
          ? { setup: input.setup, config: input.config }
          : input.type === "fork"
            ? input.latest
            : null;
      if (latest !== null && after.sequence >= sequence) found = { latest, texts };
    }
  } catch (error) {
    if (!(error instanceof JournalDamage)) throw error;
  }
  return found;
}

/** It only reads the source, which may be open elsewhere, or damaged after the target. */
export async function forkStored(
  host: Host,
  store: Store,
  source: SessionRow,
  target: number,
  name?: string,
): Promise<Forked> {
  checkName(name);
  checkTarget(source, target, 1);
  const { past, commit, texts } = await lookBack(readJournal(store, source), target, 0);
  if (commit === null) throw badInput(`${source.id} has no event ${target}`);

  const { record } = commit.link;
  const head = {
    position: record.position,
    sequence: past.committedThrough,
    hash: sha256(JSON.stringify(record)),
  };
  const from = { state: commit.state, head, now: record.input.now, texts };
  const { latest, texts: setupTexts } = await setupAfter(readJournal(store, source), past.committedThrough);
  const id = newId("session");
  const ownership = await store.own(id);
  try {
    const session = { id, name: name ?? null, cwd: source.cwd, epoch: ownership.epoch, parent: source.id };
    await unattendedLoop(host, store, session, from).submit((_, reuse) => {
      reuse(texts);
      reuse(setupTexts);
      return { type: "fork", name: session.name, from: record.session, past, latest };
    });
    return { id, to: past.to, committedThrough: past.committedThrough };
  } catch (error) {
    rmSync(sessionFolder(host.home, id), { recursive: true, force: true });
    throw error;
  } finally {
    await ownership.release();
  }
}
