// The records of a session and of its descendants as one sequence, as nearly as a watcher saw them.
// Journals share no clock but the wall's, so that orders them within the bounds of each assignment.
import { JournalDamage, type Link } from "../core/chain.ts";
import { childrenById, type JournalSource } from "../core/source.ts";

interface TreeLink {
  /** The children from the top session down to the one that wrote the record. Empty for the top's own. */
  descent: string[];
  link: Link;
}

/** A child's damage ends its records, and no others. */
export type OnChildDamage = (childId: string, damage: JournalDamage) => void;

/** One child's records and those of its own children, with the next of them in view. */
class Branch {
  next: TreeLink | null = null;
  readonly #id: string;
  readonly #links: AsyncGenerator<TreeLink>;
  readonly #onDamage: OnChildDamage;
  /** The hash of the child's own record that was taken last. */
  #head: string | null = null;

  constructor(child: JournalSource, onDamage: OnChildDamage) {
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
    const { descent, link } = this.next;
    if (descent.length === 0) this.#head = link.hash;
    yield { descent: [this.#id, ...descent], link };
    await this.advance();
  }

  async *takeThrough(head: string | null): AsyncGenerator<TreeLink> {
    while (head !== null && this.#head !== head && this.next !== null) yield* this.take();
  }

  async close(): Promise<void> {
    await this.#links.return(null);
  }
}

/** What the branches wrote before this time, or with null all of it, oldest first. */
async function* writtenBefore(branches: ReadonlySet<Branch>, ts: string | null): AsyncGenerator<TreeLink> {
  for (;;) {
    let [earliest, time]: [Branch | null, string | null] = [null, ts];
    for (const branch of branches) {
      const written = branch.next?.link.record.ts;
      if (written !== undefined && (time === null || written < time)) [earliest, time] = [branch, written];
    }
    if (earliest === null) return;
    yield* earliest.take();
  }
}

/** It leaves out what a child did by itself after its last report. */
export async function* interleaved(source: JournalSource, onDamage: OnChildDamage): AsyncGenerator<TreeLink> {
  const journals = await childrenById(source);
  const branches = new Map<string, Branch>();
  const atWork = new Set<Branch>();

  async function assigned(childId: string): Promise<void> {
    const journal = journals.get(childId);
    if (journal === undefined) return;
    const branch = branches.get(childId) ?? new Branch(journal, onDamage);
    if (!branches.has(childId)) await branch.advance();
    branches.set(childId, branch);
    atWork.add(branch);
  }

  try {
    for await (const link of source.links()) {
      const { events, ts } = link.record;
      if (atWork.size > 0) yield* writtenBefore(atWork, ts);
      for (const { type, data } of events) {
        const branch = type === "child.reported" && branches.get(data.child_id);
        if (!branch) continue;
        yield* branch.takeThrough(data.journal_head);
        atWork.delete(branch);
      }
      yield { descent: [], link };
      for (const { type, data } of events)
        if (type === "child.spawned" || type === "child.reassigned") await assigned(data.child_id);
    }
    yield* writtenBefore(atWork, null);
  } finally {
    for (const branch of branches.values()) await branch.close();
  }
}
