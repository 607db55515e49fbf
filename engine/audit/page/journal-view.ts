// One journal's part of the page: the session's own, or a subagent's.
import { keptAt, type Lineage, lineageAfter } from "../../views/lineage.ts";
import { type EventContext, EventContexts } from "../explain/event-context.ts";
import type { EntryNumber, ReportEntry } from "./data.ts";
import { Lanes } from "./lanes.ts";
import { Spending } from "./spending.ts";
import type { PhraseTable } from "./string-tables.ts";

export class JournalView {
  readonly contexts = new EventContexts();
  readonly spending = new Spending();
  readonly lanes: Lanes;
  readonly entries: ReportEntry[] = [];
  #lineage: Lineage = [];
  /** From this journal's clock to the page's. Null where the clock has stood still for a time unknown. */
  #offset: number | null;

  constructor(phrases: PhraseTable, offset: number | null) {
    this.lanes = new Lanes(phrases);
    this.#offset = offset;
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

  see(context: EventContext, entry: ReportEntry, place: EntryNumber): void {
    this.entries.push(entry);
    this.lanes.see(context, entry.at, place);
    this.spending.see(context, entry.at, place);
    this.#lineage = lineageAfter(this.#lineage, context.event, context.sequence);
  }

  /** Marks the entries that a rewind or a fork cut off, and tells which are kept. */
  markCuts(): (sequence: number) => boolean {
    const isKept = keptAt(this.#lineage, this.entries.length);
    for (const [index, entry] of this.entries.entries()) if (!isKept(index + 1)) entry.cutOff = true;
    return isKept;
  }
}
