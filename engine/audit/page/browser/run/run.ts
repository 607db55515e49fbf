// A run's data, with the indexes and totals that the components need.
import { many } from "../../../explain/amounts.ts";
import type {
  CallId,
  Charge,
  EntryNumber,
  FileChange,
  Finding,
  PhraseId,
  ReportData,
  ReportEntry,
  ReportText,
  SubagentRow,
  TextId,
  Tone,
} from "../../data.ts";

export interface ChangedFile {
  path: string;
  changes: FileChange[];
  /** Those that the session made in its own directory. */
  own: FileChange[];
}

export function tokensOf({ tokens }: Charge): number {
  return tokens.cacheRead + tokens.cacheWrite + tokens.input + tokens.output;
}

export function sumOf<Item>(items: readonly Item[], measure: (item: Item) => number): number {
  return items.reduce((sum, item) => sum + measure(item), 0);
}

export function groupBy<Item, Key>(items: readonly Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group === undefined) groups.set(key, [item]);
    else group.push(item);
  }
  return groups;
}

export class Run {
  readonly data: ReportData;
  /** Every place of the timeline. Where the session's journal is damaged, the last is the damage. */
  readonly places: EntryNumber[];
  readonly damagePlace: EntryNumber | null;
  readonly files: ChangedFile[];
  readonly #placesByJournal: Map<string | undefined, EntryNumber[]>;
  readonly #findings: Map<EntryNumber, Finding[]>;
  readonly #changesByCall: Map<CallId | undefined, FileChange[]>;
  readonly #changesByPlace: Map<EntryNumber, FileChange[]>;
  readonly #charges: Map<EntryNumber, Charge>;

  constructor(data: ReportData) {
    this.data = data;
    this.places = data.entries.map((_, index) => index + 1);
    this.#placesByJournal = groupBy(this.places, (place) => this.subagentAt(place)?.id);
    const isDamaged = data.damage.some(({ childId }) => childId === null);
    this.damagePlace = isDamaged ? this.places.push(data.entries.length + 1) : null;
    this.#findings = groupBy(data.verdict?.findings ?? [], (finding) => this.placeOfFinding(finding));
    this.#changesByCall = groupBy(data.changes, ({ call }) => call);
    this.#changesByPlace = groupBy(data.changes, ({ place }) => place);
    this.#charges = new Map(data.charges.map((charge) => [charge.place, charge]));
    this.files = [...groupBy(data.changes, ({ path }) => this.phrase(path))]
      .map(([path, changes]) => ({ path, changes, own: changes.filter(({ isAside }) => !isAside) }))
      .sort((one, other) => (one.path < other.path ? -1 : 1));
  }

  get endTime(): number {
    return this.data.entries.at(-1)?.at ?? 0;
  }

  /** Whether the totals lack what a damaged journal held. */
  get isPartial(): boolean {
    return this.data.damage.length > 0;
  }

  get isUntrusted(): boolean {
    return this.isPartial || this.data.verdict?.tone === "bad";
  }

  /** What a journal says of its own success is not shown in green if its audit failed. */
  trusted(tone: Tone): Tone {
    return tone === "good" && this.isUntrusted ? "quiet" : tone;
  }

  phrase(id: PhraseId): string {
    return this.data.phrases[id] ?? "";
  }

  text(id: TextId): ReportText {
    return this.data.texts[id] ?? { bytes: 0, start: "" };
  }

  /** The start of a text, or its size if it was redacted. */
  textStart(id: TextId): string {
    const { start, bytes } = this.text(id);
    return start ?? `(${many(bytes, "byte")}, left out)`;
  }

  entry(place: EntryNumber): ReportEntry | undefined {
    return this.data.entries[place - 1];
  }

  subagentAt(place: EntryNumber): SubagentRow | undefined {
    return this.data.children[this.entry(place)?.child ?? -1];
  }

  sequenceAt(place: EntryNumber): number {
    return this.entry(place)?.sequence ?? (this.#placesByJournal.get(undefined)?.length ?? 0) + 1;
  }

  /** Where the page has this event of the session, or of a descendant. 0 if it has not. */
  placeOf(sequence: number, childId?: string): EntryNumber {
    const lost = childId === undefined && sequence > 0 ? this.damagePlace : null;
    return this.#placesByJournal.get(childId)?.[sequence - 1] ?? lost ?? 0;
  }

  /** For an event that a subagent's damage has taken, it is that subagent's last, or else its spawn. */
  placeOfFinding({
    sequence,
    child_id,
    child_sequence,
  }: Pick<Finding, "sequence" | "child_id" | "child_sequence">): EntryNumber {
    const ofChild = child_id !== undefined && child_sequence !== undefined;
    const inChild =
      ofChild && (this.placeOf(child_sequence, child_id) || this.#placesByJournal.get(child_id)?.at(-1));
    return inChild || this.placeOf(sequence);
  }

  /** The session's own damage, or else the first in a subagent. */
  get firstDamage(): EntryNumber | null {
    const [damage] = this.data.damage;
    if (this.damagePlace !== null || !damage?.childId) return this.damagePlace;
    const spawn = this.data.children.find(({ id }) => id === damage.childId)?.spawnedAt;
    return this.#placesByJournal.get(damage.childId)?.at(-1) ?? spawn ?? null;
  }

  /** Such as "Event 7 of the subagent scout". */
  nameOf(place: EntryNumber): string {
    const subagent = this.subagentAt(place);
    return `Event ${this.sequenceAt(place)}${subagent === undefined ? "" : ` of the subagent ${subagent.name}`}`;
  }

  findingsAt(place: EntryNumber): Finding[] {
    return this.#findings.get(place) ?? [];
  }

  changesBy(call: CallId): FileChange[] {
    return this.#changesByCall.get(call) ?? [];
  }

  changesAt(place: EntryNumber): FileChange[] {
    return this.#changesByPlace.get(place) ?? [];
  }

  chargeAt(place: EntryNumber): Charge | undefined {
    return this.#charges.get(place);
  }
}
