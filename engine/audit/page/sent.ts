// What each request held, from the same folds that made the requests.
import { rendererOf } from "../../adapters/providers/renderer.ts";
import { messageOf } from "../../base/errors.ts";
import type { ConversationEntry, RequestHead, SizedImage } from "../../core/provider.ts";
import type { CommittedEvent, CommittedEventOf } from "../../core/record.ts";
import { Context } from "../../views/prompt/context.ts";
import { ConversationBuilder } from "../../views/prompt/conversation.ts";
import { headOf, ImageLimiter, type PromptSetup, setupAfter, tailNote } from "../../views/prompt/prompt.ts";
import { fieldsOf } from "./calls.ts";
import type { EntryNumber, ModelRequest, NamedText, ReportData } from "./data.ts";
import type { Tables } from "./string-tables.ts";

/** In all lists together. Each compaction, rewind or change of tools starts a list. */
const MAX_LISTED_PARTS = 1_000_000;

const SENDERS: Record<string, string> = { task: "User", user: "User", engine: "Engine" };

/** The parts of all requests in the tree, each stored once. */
export class SentTable {
  readonly sent: ReportData["sent"] = { parts: [], lists: [] };
  readonly #tables: Tables;
  readonly #ids = new Map<string, number>();
  readonly #ofEntry = new WeakMap<ConversationEntry, number[]>();
  listed = 0;

  constructor(tables: Tables) {
    this.#tables = tables;
  }

  #named(heading: string, text: string): NamedText {
    return [this.#tables.phrases.put(heading), this.#tables.texts.putString(text)];
  }

  #put(from: string, texts: NamedText[], place?: EntryNumber): number {
    const part = { from: this.#tables.phrases.put(from), texts, ...(place && { place }) };
    const key = JSON.stringify(part);
    const id = this.#ids.get(key) ?? this.sent.parts.push(part) - 1;
    this.#ids.set(key, id);
    return id;
  }

  note(text: string): number {
    return this.#put("Engine", [this.#named("", text)]);
  }

  ofHead({ system, tools }: RequestHead): number[] {
    const specs = tools.map(({ name, description, parameters }) =>
      this.#named(name, `${description}\n${JSON.stringify(parameters)}`),
    );
    return [this.#put("System prompt", [this.#named("", system)]), this.#put("Tools", specs)];
  }

  #ofImages(images: readonly SizedImage[]): NamedText[] {
    return images.map(({ media_type, width, height }) =>
      this.#named("image", `${media_type}, ${width} × ${height}`),
    );
  }

  #partsOf(entry: ConversationEntry, placeOf: (sequence?: number) => EntryNumber | undefined): number[] {
    if (entry.role === "results") {
      return entry.results.map(({ text, images = [], origin }) => {
        const from = origin === undefined ? "Result" : `Result of ${origin.from}`;
        return this.#put(from, [this.#named("", text), ...this.#ofImages(images)], placeOf(origin?.sequence));
      });
    }
    const place = placeOf(entry.origin?.sequence);
    if (entry.role === "user") {
      const from = SENDERS[entry.origin?.from ?? ""] ?? "Engine, in place of earlier rounds";
      return [this.#put(from, [...this.#ofImages(entry.images ?? []), this.#named("", entry.text)], place)];
    }
    const texts = entry.parts.flatMap((part): NamedText[] => {
      if (part.type === "text") return [this.#named("", part.text)];
      if (part.type === "tool_call")
        return [this.#named("call", part.name), ...fieldsOf(part.arguments, this.#tables)];
      // Thinking without this cannot be sent back.
      return part.opaque === null ? [] : [this.#named("thinking", part.text)];
    });
    return [this.#put("Model", texts, place)];
  }

  ofEntry(entry: ConversationEntry, placeOf: (sequence?: number) => EntryNumber | undefined): number[] {
    const ids = this.#ofEntry.get(entry) ?? this.#partsOf(entry, placeOf);
    this.#ofEntry.set(entry, ids);
    return ids;
  }
}

/** A list of parts that requests share, for as long as the conversation only grows. */
interface OpenList {
  index: number;
  parts: number[];
  images: ImageLimiter;
  /** The context's own list, which a compaction replaces, and how many of its entries are in `parts`. */
  entries: readonly ConversationEntry[];
  taken: number;
}

/** Follows one journal's conversation. */
export class RequestFollower {
  readonly #table: SentTable;
  readonly #tables: Tables;
  readonly #places: readonly EntryNumber[];
  #context = new Context();
  #conversation = new ConversationBuilder((entry) => this.#context.add(entry));
  #setup: PromptSetup | null = null;
  #head: RequestHead | null = null;
  #list: OpenList | null = null;
  #previous = { parts: [] as number[], length: 0 };
  #problem: string | null = null;
  #count = 0;

  /** `places` has each event's place on the page, in order, and grows with the journal. */
  constructor(table: SentTable, tables: Tables, places: readonly EntryNumber[]) {
    this.#table = table;
    this.#tables = tables;
    this.#places = places;
  }

  #fold(event: CommittedEvent): void {
    if (event.type === "context.compacted") this.#context.compact(event.data);
    if (event.type === "context.omitted") this.#context.omit(event.data.part);
    this.#conversation.see(event);
  }

  see(event: CommittedEvent): void {
    try {
      const setup = setupAfter(this.#setup, event);
      if (setup !== null) {
        this.#list = null;
        this.#setup = setup;
        this.#head = headOf(setup);
      }
      if (this.#problem === null) this.#fold(event);
    } catch (error) {
      this.#problem = `The journal does not give it (${messageOf(error)}).`;
    }
  }

  /** After a rewind or a fork, with the events that are left of the conversation. */
  async restart(kept: AsyncIterable<CommittedEvent> | null): Promise<void> {
    this.#context = new Context();
    this.#conversation = new ConversationBuilder((entry) => this.#context.add(entry));
    this.#problem =
      kept === null ? "It follows a rewind of a subagent. Open that subagent's own report." : null;
    // The setup is not rewound.
    const [setup, head] = [this.#setup, this.#head];
    for await (const event of kept ?? []) this.see(event);
    [this.#setup, this.#head] = [setup, head];
  }

  #grownList(head: RequestHead): OpenList {
    const { entries } = this.#context;
    if (this.#list?.entries !== entries) {
      const parts = this.#table.ofHead(head);
      const index = this.#table.sent.lists.push(parts) - 1;
      this.#list = { index, parts, images: new ImageLimiter(head), entries, taken: 0 };
    }
    const list = this.#list;
    for (const entry of entries.slice(list.taken)) {
      const ids = this.#table.ofEntry(list.images.admit(entry), (sequence = 0) => this.#places[sequence - 1]);
      list.parts.push(...ids);
      this.#table.listed += ids.length;
    }
    list.taken = entries.length;
    return list;
  }

  /** The request of the event that was seen last, which is null in a redacted journal. */
  request(event: CommittedEventOf<"output.message.started"> | null): ModelRequest {
    const number = ++this.#count;
    const missing = (why: string): ModelRequest => ({ number, problem: this.#tables.phrases.put(why) });
    if (event === null) return missing("The journal is redacted. Export it without --redact to read this.");
    if (this.#problem !== null || this.#head === null)
      return missing(this.#problem ?? "The journal does not give it.");
    if (this.#table.listed > MAX_LISTED_PARTS) return missing("The page has no room for more requests.");

    const { index, parts } = this.#grownList(this.#head);
    const previous = this.#previous;
    let repeated = previous.parts === parts ? previous.length : 0;
    while (repeated < previous.length && previous.parts[repeated] === parts[repeated]) repeated += 1;
    this.#previous = { parts, length: parts.length };
    const tail = tailNote(rendererOf(this.#head), event.data.running_jobs);
    return {
      ...{ number, list: index, length: parts.length, repeated },
      ...(tail !== null && { tail: this.#table.note(tail) }),
      ...(repeated < previous.length && { isRewritten: true }),
    };
  }
}
