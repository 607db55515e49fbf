// Makes a journal's requests again. It holds a running hash and no history, so where a request does not
// simply extend the one before it, the conversation is read from the source once more. Only for a journal
// that compacts or omits a part does it hold the context, which a window then bounds.

import type { RequestDigest, Setup } from "../../model/session/schema/facts.ts";
import { LawfulError, messageOf } from "../base/errors.ts";
import type { Head } from "../core/provider.ts";
import type { CommittedEvent, CommittedEventOf } from "../core/record.ts";
import type { JournalSource } from "../core/source.ts";
import type { Readable } from "../core/texts.ts";
import { Context } from "../views/context/context.ts";
import { Conversation } from "../views/conversation.ts";
import { conversationAt, Lineage } from "../views/lineage.ts";
import { headOf, Segment } from "../views/prompt.ts";

export type Rebuilt = { digest: RequestDigest; tail: Buffer } | { problem: string };

/** Follows the conversation under one head. */
class Fold {
  readonly head: Head;
  readonly #context: Context | null;
  readonly #conversation: Conversation;
  readonly #keep: ((bytes: Buffer) => void) | undefined;
  #segment: Segment | null;

  constructor(head: Head, compacts: boolean, keep?: (bytes: Buffer) => void) {
    this.head = head;
    this.#keep = keep;
    this.#context = compacts ? new Context() : null;
    this.#segment = compacts ? null : new Segment(head, keep);
    this.#conversation = new Conversation((entry) => {
      this.#context?.add(entry);
      this.#segment?.append(entry);
    });
  }

  see(event: CommittedEvent): void {
    if (event.type === "context.compacted") {
      this.#context?.compact(event.data);
      this.#segment = null;
    }
    if (event.type === "context.omitted") {
      this.#context?.omit(event.data.part);
      this.#segment = null;
    }
    this.#conversation.see(event);
  }

  get segment(): Segment {
    if (this.#segment !== null) return this.#segment;
    const segment = new Segment({ ...this.head, ...this.#context?.learned }, this.#keep);
    for (const entry of this.#context?.entries ?? []) segment.append(entry);
    this.#segment = segment;
    return segment;
  }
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
  #compacts = false;

  constructor(source: JournalSource) {
    this.#source = source;
  }

  see(event: CommittedEvent): void {
    const { type, data, sequence } = event;
    this.#lineage.see(event, sequence);
    try {
      if (type === "session.created" || type === "session.configured") this.#setUp(data);
      else if (type === "session.rewound" || type === "session.forked") this.#forget();
      else if ((type === "context.compacted" || type === "context.omitted") && !this.#compacts)
        this.#startCompacting();
      else this.#fold?.see(event);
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

  #startCompacting(): void {
    this.#compacts = true;
    this.#forget();
  }

  async #foldTo(sequence: number, head: Head, keep?: (bytes: Buffer) => void): Promise<Fold> {
    const fold = new Fold(head, this.#compacts, keep);
    for await (const event of conversationAt(this.#source.links(), this.#lineage, sequence)) fold.see(event);
    return fold;
  }

  /** The request of the event that was seen last. `keep` gets all its bytes before the tail. */
  async request(
    { sequence, data }: CommittedEventOf<"output.message.started">,
    keep?: (bytes: Buffer) => void,
  ): Promise<Rebuilt> {
    if (this.#problem !== null) return { problem: this.#problem };
    try {
      if (this.#setup === null) throw new Error("the session has not been created");
      const { model = this.#setup.model } = data;
      if (this.#fold?.head.model !== model || keep !== undefined)
        this.#fold = await this.#foldTo(sequence, { ...headOf(this.#setup), model }, keep);
      return this.#fold.segment.close(data.running_jobs);
    } catch (error) {
      if (error instanceof LawfulError && error.code === "journal_unreadable") throw error;
      this.#forget(messageOf(error));
      return { problem: messageOf(error) };
    }
  }
}
