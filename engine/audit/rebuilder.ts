// Rebuilds a journal's requests. It keeps a running hash and no history, so when a request does not simply
// extend the previous one, it reads the conversation from the source again. It keeps the context in memory
// only for a journal that may change earlier entries, and the model's window then bounds that.

import type { RequestDigest } from "../../model/session/schema/facts.ts";
import { LawfulError, messageOf } from "../base/errors.ts";
import type { RequestHead } from "../core/provider.ts";
import type { CommittedEvent, CommittedEventOf } from "../core/record.ts";
import type { JournalSource } from "../core/source.ts";
import { conversationAt, type Lineage, lineageAfter } from "../views/lineage.ts";
import { Context } from "../views/prompt/context.ts";
import { ConversationBuilder } from "../views/prompt/conversation.ts";
import { headOf, type PromptSetup, RequestHasher, setupAfter } from "../views/prompt/prompt.ts";
import { summaryRequest } from "../views/prompt/summary-request.ts";

export type RebuiltRequest = { digest: RequestDigest; tail: Buffer } | { problem: string };

const NEED_CONTEXT = ["context.compacted", "context.omitted", "context.summarizing"];

/** A message's images may push out older ones. */
function needsContext({ type, data }: CommittedEvent): boolean {
  return NEED_CONTEXT.includes(type) || (type === "input.message" && data.images !== undefined);
}

/** Follows the conversation under one head. */
class RequestFold {
  readonly head: RequestHead;
  readonly context: Context | null;
  readonly #conversation: ConversationBuilder;
  readonly #onBytes: ((bytes: Buffer) => void) | undefined;
  #hasher: RequestHasher | null;

  constructor(head: RequestHead, compacts: boolean, onBytes?: (bytes: Buffer) => void) {
    this.head = head;
    this.#onBytes = onBytes;
    this.context = compacts ? new Context() : null;
    this.#hasher = compacts ? null : new RequestHasher(head, onBytes);
    this.#conversation = new ConversationBuilder((entry) => {
      this.context?.add(entry);
      this.#hasher?.append(entry);
    });
  }

  see(event: CommittedEvent): void {
    const entries = this.context?.entries;
    if (event.type === "context.compacted") this.context?.compact(event.data);
    if (event.type === "context.omitted") this.context?.omit(event.data.part);
    this.#conversation.see(event);
    if (event.type === "context.omitted" || this.context?.entries !== entries) this.#hasher = null;
  }

  get segment(): RequestHasher {
    if (this.#hasher !== null) return this.#hasher;
    const hasher = new RequestHasher({ ...this.head, ...this.context?.learned }, this.#onBytes);
    for (const entry of this.context?.entries ?? []) hasher.append(entry);
    this.#hasher = hasher;
    return hasher;
  }
}

/** Most changes of a setting leave the requests as they were. */
function sameHead(one: PromptSetup, other: PromptSetup): boolean {
  return JSON.stringify(headOf(one)) === JSON.stringify(headOf(other));
}

export class RequestRebuilder {
  readonly #source: JournalSource;
  #lineage: Lineage = [];
  #setup: PromptSetup | null = null;
  /** Null until a request asks for it, and again once it is out of date. */
  #fold: RequestFold | null = null;
  /** Why the conversation cannot be encoded. That lasts until the setup or the conversation is replaced. */
  #problem: string | null = null;
  #compacts = false;

  constructor(source: JournalSource) {
    this.#source = source;
  }

  see(event: CommittedEvent): void {
    const { type, sequence } = event;
    this.#lineage = lineageAfter(this.#lineage, event, sequence);
    try {
      const setup = setupAfter(this.#setup, event);
      if (setup !== null) this.#setUp(setup);
      if (type === "session.rewound" || type === "session.forked") this.#invalidate();
      else if (needsContext(event) && !this.#compacts) this.#startCompacting();
      else this.#fold?.see(event);
    } catch (error) {
      this.#invalidate(messageOf(error));
    }
  }

  #setUp(setup: PromptSetup): void {
    const earlier = this.#setup;
    this.#setup = setup;
    if (this.#fold === null || earlier === null || !sameHead(earlier, setup)) this.#invalidate();
  }

  #invalidate(problem: string | null = null): void {
    this.#fold = null;
    this.#problem = problem;
  }

  #startCompacting(): void {
    this.#compacts = true;
    this.#invalidate();
  }

  async #foldTo(
    sequence: number,
    head: RequestHead,
    onBytes?: (bytes: Buffer) => void,
  ): Promise<RequestFold> {
    const fold = new RequestFold(head, this.#compacts, onBytes);
    for await (const event of conversationAt(this.#source.links(), this.#lineage, sequence)) fold.see(event);
    return fold;
  }

  /** The request of the event that was seen last. `onBytes` gets all its bytes before the tail. */
  request(
    { sequence, data }: CommittedEventOf<"output.message.started">,
    onBytes?: (bytes: Buffer) => void,
  ): Promise<RebuiltRequest> {
    return this.#rebuild(async (setup) => {
      const { model = setup.model } = data;
      if (this.#fold?.head.model !== model || onBytes !== undefined)
        this.#fold = await this.#foldTo(sequence, { ...headOf(setup), model }, onBytes);
      return this.#fold.segment.close(data.running_jobs);
    });
  }

  /** The same for a request to the summariser, whose bytes are all in the tail. `density` is the last measurement's. */
  summary(
    { sequence, data }: CommittedEventOf<"context.summarizing">,
    density: number,
  ): Promise<RebuiltRequest> {
    return this.#rebuild(async (setup) => {
      this.#fold ??= await this.#foldTo(sequence, headOf(setup));
      const { digest, body } = summaryRequest(data, {
        setup,
        context: this.#fold.context ?? new Context(),
        density,
      });
      return { digest, tail: Buffer.concat(body) };
    });
  }

  async #rebuild(build: (setup: PromptSetup) => Promise<RebuiltRequest>): Promise<RebuiltRequest> {
    if (this.#problem !== null) return { problem: this.#problem };
    try {
      if (this.#setup === null) throw new Error("the session has not been created");
      return await build(this.#setup);
    } catch (error) {
      if (error instanceof LawfulError && error.code === "journal_unreadable") throw error;
      this.#invalidate(messageOf(error));
      return { problem: messageOf(error) };
    }
  }
}
