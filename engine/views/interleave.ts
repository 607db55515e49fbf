// The records of a session and of its descendants as one sequence, as nearly as a watcher saw them.
// Journals share only the wall clock, so records are ordered by it between a subagent's start and its report.
import { type ChainLink, JournalDamage } from "../core/chain.ts";
import { childrenById, type JournalSource } from "../core/source.ts";

interface TreeLink {
  /** The subagents from the top session down to the one that wrote the record. Empty for the top's own. */
  ancestry: string[];
  link: ChainLink;
}

/** Damage to a subagent's journal ends only that subagent's records. */
export type OnSubagentDamage = (childId: string, damage: JournalDamage) => void;

/** Reads the records of one subagent and its descendants, one record ahead. */
class SubagentCursor {
  next: TreeLink | null = null;
  readonly #id: string;
  readonly #links: AsyncGenerator<TreeLink>;
  readonly #onDamage: OnSubagentDamage;
  /** The hash of the subagent's own record that was taken last. */
  #head: string | null = null;

  constructor(child: JournalSource, onDamage: OnSubagentDamage) {
    this.#id = child.sessionId;
    this.#links = interleaved(child, onDamage);
    this.#onDamage = onDamage;
  }

  async advance(): Promise<void> {
    try {
      this.next = (await this.#links.next()).value ?? null;
    } catch (error) {
      if (!(error instanceof JournalDamage)) throw error;
      this.next = null;
      this.#onDamage(this.#id, error);
    }
  }

  async *take(): AsyncGenerator<TreeLink> {
    if (this.next === null) return;
    const { ancestry, link } = this.next;
    if (ancestry.length === 0) this.#head = link.hash;
    yield { ancestry: [this.#id, ...ancestry], link };
    await this.advance();
  }

  async *takeThrough(head: string | null): AsyncGenerator<TreeLink> {
    while (head !== null && this.#head !== head && this.next !== null) yield* this.take();
  }

  async close(): Promise<void> {
    await this.#links.return(null);
  }
}

/** What the subagents wrote before this time, or with null all of it, oldest first. */
async function* writtenBefore(
  cursors: ReadonlySet<SubagentCursor>,
  ts: string | null,
): AsyncGenerator<TreeLink> {
  for (;;) {
    let [earliest, time]: [SubagentCursor | null, string | null] = [null, ts];
    for (const cursor of cursors) {
      const written = cursor.next?.link.record.ts;
      if (written !== undefined && (time === null || written < time)) [earliest, time] = [cursor, written];
    }
    if (earliest === null) return;
    yield* earliest.take();
  }
}

/** It leaves out what a subagent did by itself after its last report. */
export async function* interleaved(
  source: JournalSource,
  onDamage: OnSubagentDamage,
): AsyncGenerator<TreeLink> {
  const journals = await childrenById(source);
  const cursors = new Map<string, SubagentCursor>();
  const running = new Set<SubagentCursor>();

  async function assigned(childId: string): Promise<void> {
    const journal = journals.get(childId);
    if (journal === undefined) return;
    const cursor = cursors.get(childId) ?? new SubagentCursor(journal, onDamage);
    if (!cursors.has(childId)) await cursor.advance();
    cursors.set(childId, cursor);
    running.add(cursor);
  }

  try {
    for await (const link of source.links()) {
      const { events, ts } = link.record;
      if (running.size > 0) yield* writtenBefore(running, ts);
      for (const { type, data } of events) {
        const cursor = type === "child.reported" && cursors.get(data.child_id);
        if (!cursor) continue;
        yield* cursor.takeThrough(data.journal_head);
        running.delete(cursor);
      }
      yield { ancestry: [], link };
      for (const { type, data } of events)
        if (type === "child.spawned" || type === "child.reassigned") await assigned(data.child_id);
    }
    yield* writtenBefore(running, null);
  } finally {
    for (const cursor of cursors.values()) await cursor.close();
  }
}
