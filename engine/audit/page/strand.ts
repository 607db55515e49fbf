// One journal's part of the page: the session's own, or a child's.
import { Lineage } from "../../views/lineage.ts";
import { type Moment, Moments } from "../explain/moments.ts";
import type { Entry, Place } from "./data.ts";
import { Lanes } from "./lanes.ts";
import type { Phrases } from "./shelves.ts";
import { Spending } from "./spending.ts";

export class Strand {
  readonly moments = new Moments();
  readonly spending = new Spending();
  readonly lanes: Lanes;
  readonly entries: Entry[] = [];
  readonly #lineage = new Lineage();
  /** From this journal's clock to the page's. Null where the clock has stood still for a time unknown. */
  #offset: number | null;

  constructor(phrases: Phrases, offset: number | null) {
    this.lanes = new Lanes(phrases);
    this.#offset = offset;
  }

  /** A child's clock runs only while it has an assignment. */
  restartClock(): void {
    this.#offset = null;
  }

  /** `latest` is the time of the entry before. Children may have run on after their parent's last record. */
  timeOf({ input }: Moment, latest: number): number {
    this.#offset ??= latest - input.now;
    if (input.type === "open") this.#offset = Math.max(this.#offset, latest - input.now);
    return Math.max(input.now + this.#offset, latest);
  }

  see(moment: Moment, entry: Entry, place: Place): void {
    this.entries.push(entry);
    this.lanes.see(moment, entry.at, place);
    this.spending.see(moment, entry.at, place);
    this.#lineage.see(moment.event, moment.sequence);
  }

  /** Marks the entries that a rewind or a fork cut off, and tells which are kept. */
  markCuts(): (sequence: number) => boolean {
    const isKept = this.#lineage.membersAt(this.entries.length);
    for (const [index, entry] of this.entries.entries()) if (!isKept(index + 1)) entry.cutOff = true;
    return isKept;
  }
}
