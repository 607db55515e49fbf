// Makes a journal's requests again. It holds a running hash and no history, so where a request does not
// simply extend the one before it, the conversation is read from the source once more.
import type { RequestDigest, Setup } from "../../model/session/facts.ts";
import { LawfulError, messageOf } from "../errors.ts";
import type { Happening, HappeningOf } from "../journal/record.ts";
import type { JournalSource } from "../journal/source.ts";
import type { Readable } from "../journal/texts.ts";
import { Conversation } from "../views/conversation.ts";
import { conversationAt, Lineage } from "../views/lineage.ts";
import { headOf, Segment } from "../views/prompt.ts";

export type Rebuilt = { digest: RequestDigest; tail: Buffer } | { problem: string };

interface Fold {
  conversation: Conversation;
  segment: Segment;
}

/** Most changes of a setting leave the requests as they were. */
function sameHead(one: Readable<Setup>, other: Readable<Setup>): boolean {
  return JSON.stringify(headOf(one)) === JSON.stringify(headOf(other));
}

export class Rebuilder {
  readonly #source: JournalSource;
  readonly #lineage = new Lineage();
  #setup: Readable<Setup> | null = null;
  /** Null until a request asks for it, and again once it is out of date. */
  #fold: Fold | null = null;
  /** Why the conversation cannot be encoded. That lasts until the setup or the conversation is replaced. */
  #problem: string | null = null;

  constructor(source: JournalSource) {
    this.#source = source;
  }

  see(happening: Happening): void {
    const { type, data, sequence } = happening;
    this.#lineage.see(happening, sequence);
    try {
      if (type === "session.created" || type === "session.configured") this.#setUp(data);
      else if (type === "session.rewound" || type === "session.forked") this.#forget();
      else this.#fold?.conversation.see(happening);
    } catch (error) {
      this.#forget(messageOf(error));
    }
  }

  #setUp(setup: Readable<Setup>): void {
    const earlier = this.#setup;
    this.#setup = setup;
    if (this.#fold === null || earlier === null || !sameHead(earlier, setup)) this.#forget();
  }

  #forget(problem: string | null = null): void {
    this.#fold = null;
    this.#problem = problem;
  }

  async #foldTo(sequence: number, keep?: (bytes: Buffer) => void): Promise<Fold> {
    if (this.#setup === null) throw new Error("the session has not been created");
    const segment = new Segment(headOf(this.#setup), keep);
    const conversation = new Conversation((entry) => segment.append(entry));
    for await (const happening of conversationAt(this.#source.links(), this.#lineage, sequence)) {
      conversation.see(happening);
    }
    return { conversation, segment };
  }

  /** The request of the event that was seen last. `keep` gets all its bytes before the tail. */
  async request(
    { sequence, data }: HappeningOf<"output.message.started">,
    keep?: (bytes: Buffer) => void,
  ): Promise<Rebuilt> {
    if (this.#problem !== null) return { problem: this.#problem };
    try {
      if (this.#fold === null || keep !== undefined) this.#fold = await this.#foldTo(sequence, keep);
      return this.#fold.segment.close(data.running_jobs);
    } catch (error) {
      if (error instanceof LawfulError && error.code === "journal_unreadable") throw error;
      this.#forget(messageOf(error));
      return { problem: messageOf(error) };
    }
  }
}
