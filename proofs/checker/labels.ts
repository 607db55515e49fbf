// What a law that reads events sees of the model: each event in the shape of `--json`, without the parts that the model
// leaves open. Reading one of those ends the law's search, since a verdict on a placeholder would be worthless.
import type { TraceEvent } from "../../laws/trace-law.ts";
import type { Event } from "../../model/session/schema/events.ts";
import { Hash } from "./hash.ts";
import { respelled } from "./renaming.ts";

/** The numbers that the canonical form keeps exact. Times, sequences, totals and sizes are not among them. */
const EXACT_NUMBERS = new Set([
  "attempt",
  "bound",
  "count",
  "dropped_calls",
  "exit_code",
  "repair",
  "status",
  "wait_ms",
]);

/** Strings that stand for a text, a path or a hash. */
const PLACEHOLDERS = new Set([
  "cwd",
  "digest",
  "against",
  "sha256",
  "journal_head",
  "artifact",
  "conflicts_folder",
  "folder",
]);

/** What `--json` adds to an event's data, all of it made from texts. */
const ADDED: Partial<Record<Event["type"], string[]>> = {
  "turn.failed": ["error"],
  "tree.read": ["changed_files"],
  "child.merged": ["taken", "conflicts"],
};

function isOpen(key: string, value: unknown): boolean {
  if (typeof value === "number") return !EXACT_NUMBERS.has(key);
  if (typeof value === "string") return PLACEHOLDERS.has(key);
  return typeof value === "object" && value !== null && "$text" in value;
}

/** The part of an event that was last read in vain. It is kept here too, since a law may catch the error. */
let unreadable: string | null = null;

export function takeUnreadable(): string | null {
  const path = unreadable;
  unreadable = null;
  return path;
}

function leaveOpen(object: object, key: string, path: string): void {
  const get = (): never => {
    unreadable ??= path;
    throw new Error(`the model does not know ${path}`);
  };
  Object.defineProperty(object, key, { get, enumerable: true });
}

function shown(value: unknown, path: string, added: readonly string[] = []): unknown {
  if (typeof value !== "object" || value === null) return value;
  const copy: object = Array.isArray(value) ? [] : {};
  for (const [key, field] of Object.entries(value)) {
    if (isOpen(key, field)) leaveOpen(copy, key, `${path}.${key}`);
    else
      Object.assign(copy, { [key]: shown(field, `${path}.${key}`, key === "message" ? ["created_at"] : []) });
  }
  for (const key of added) leaveOpen(copy, key, `${path}.${key}`);
  return Object.freeze(copy);
}

export function viewOf({ type, rule, data }: Event): TraceEvent {
  const view = {
    type,
    rule,
    session_id: `session_${"f".repeat(32)}`,
    data: shown(data, `the ${type} event's data`, ADDED[type]),
  };
  for (const key of ["id", "ts", "sequence"]) leaveOpen(view, key, `an event's ${key}`);
  return Object.freeze(view) as TraceEvent;
}

/** The events of a record, as one of all the records that such a law cannot tell apart. */
export class Label {
  readonly events: readonly Event[];
  #views: TraceEvent[] | undefined;
  #respelledViews: readonly TraceEvent[] | undefined;

  constructor(events: readonly Event[]) {
    this.events = events;
  }

  get views(): readonly TraceEvent[] {
    this.#views ??= this.events.map(viewOf);
    return this.#views;
  }

  /** The same with other ids, or `views` itself if they hold none. */
  get respelledViews(): readonly TraceEvent[] {
    if (this.#respelledViews === undefined) {
      const own = this.events.map(({ type, rule, data }) => ({ type, rule, data }) as Event);
      const other = respelled(own);
      this.#respelledViews = other === own ? this.views : other.map(viewOf);
    }
    return this.#respelledViews;
  }
}

export class Labels extends Hash {
  readonly all = new Map<number, Label>();

  of(events: readonly Event[]): Label {
    for (const { type, rule, data } of events) {
      this.text(type);
      this.text(rule);
      this.object(data);
    }
    const key = this.finish();
    let label = this.all.get(key);
    if (label === undefined) {
      label = new Label(events);
      this.all.set(key, label);
    }
    return label;
  }

  protected override field(key: string, value: unknown): void {
    this.text(key);
    if (!isOpen(key, value)) this.value(value);
  }

  protected override number(number: number): void {
    // In a list it is a sequence.
    super.number(number > 1_000_000 ? 0 : number);
  }
}
