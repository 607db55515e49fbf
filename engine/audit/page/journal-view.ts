// One journal's part of the page: the session's own, or a subagent's.
import type { JournalSource } from "../../core/source.ts";
import { conversationAt, keptAt, type Lineage, lineageAfter } from "../../views/lineage.ts";
import { type EventContext, EventContexts } from "../explain/event-context.ts";
import type { EntryNumber, ReportEntry } from "./data.ts";
import { Lanes } from "./lanes.ts";
import type { SeenEvent } from "./seen-event.ts";
import { RequestFollower, type SentTable } from "./sent.ts";
import { Spending } from "./spending.ts";
import type { Tables } from "./string-tables.ts";

export class JournalView {
  readonly contexts = new EventContexts();
  readonly spending = new Spending();
  readonly lanes: Lanes;
  readonly entries: ReportEntry[] = [];
  /** The event that last asked the model. */
  lastRequest: EntryNumber = 0;
  readonly #places: EntryNumber[] = [];
  readonly #requests: RequestFollower;
  readonly #source: JournalSource | null;
  #lineage: Lineage = [];
  /** From this journal's clock to the page's. Null where the clock has stood still for a time unknown. */
  #offset: number | null;

  /** `source` is null for a subagent. */
  constructor(tables: Tables, sent: SentTable, source: JournalSource | null) {
    this.lanes = new Lanes(tables.phrases);
    this.#requests = new RequestFollower(sent, tables, this.#places);
    this.#source = source;
    this.#offset = source === null ? null : 0;
  }

  /** A subagent's clock runs only while it has a task. */
  restartClock(): void {
    this.#offset = null;
  }

  /** `latest` is the time of the entry before. Subagents may have run on after their parent's last record. */
  timeOf({ input }: EventContext, latest: number): number {
    this.#offset ??= latest - input.now;
    if (input.type === "open") this.#offset = Math.max(this.#offset, latest - input.now);
    return Math.max(input.now + this.#offset, latest);
  }

  see({ context, committed, entry, place }: SeenEvent): void {
    this.entries.push(entry);
    this.#places.push(place);
    this.lanes.see(context, entry.at, place);
    this.spending.see(context, entry.at, place);
    this.#lineage = lineageAfter(this.#lineage, context.event, context.sequence);
    if (committed !== null) this.#requests.see(committed);
    if (context.event.type !== "output.message.started") return;
    entry.request = this.#requests.request(committed?.type === "output.message.started" ? committed : null);
    this.lastRequest = place;
  }

  /** After a rewind or a fork, reads what is left of the conversation from the journal again. */
  rereadConversation(): Promise<void> {
    const source = this.#source;
    return this.#requests.restart(
      source && conversationAt(source.links(), this.#lineage, this.entries.length),
    );
  }

  /** Marks the entries that a rewind or a fork cut off, and tells which are kept. */
  markCuts(): (sequence: number) => boolean {
    const isKept = keptAt(this.#lineage, this.entries.length);
    for (const [index, entry] of this.entries.entries()) if (!isKept(index + 1)) entry.cutOff = true;
    return isKept;
  }
}
