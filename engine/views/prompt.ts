// A request is a frozen head, an append-only body and a small tail. Each entry is encoded and hashed once,
// so a round costs the same at any depth, and the provider's cache stays warm.
import { createHash, type Hash } from "node:crypto";
import type { JobSummary } from "../../model/session/events.ts";
import type { RequestDigest, Setup } from "../../model/session/facts.ts";
import type { Happening } from "../journal/record.ts";
import type { Readable } from "../journal/texts.ts";
import { ByteQueue } from "../process/byte-queue.ts";
import { createEncoder, RENDERER_VERSION } from "../providers/index.ts";
import type { Encoder, Entry, Head } from "../providers/types.ts";
import { Conversation } from "./conversation.ts";
import { runningJobsNote } from "./words.ts";

export interface Request {
  body: Buffer[];
  digest: RequestDigest;
  promptBytes: number;
  repliesSoFar: number;
}

/** Thinking is left out, since providers differ on whether they count it again. */
function textsOf(entry: Entry): string[] {
  if (entry.role === "user") return [entry.text];
  if (entry.role === "results") return entry.results.map((result) => result.text);
  return entry.parts.map((part) =>
    part.type === "tool_call" ? part.arguments : part.type === "text" ? part.text : "",
  );
}

function headOf({ model, system, tools, settings }: Readable<Setup>): Head {
  const { maxOutputTokens = null, thinking = null } = JSON.parse(settings) as Partial<Head>;
  return { model, system, tools: JSON.parse(tools) as Head["tools"], maxOutputTokens, thinking };
}

/** The requests that share one head. */
class Segment {
  readonly #encoder: Encoder;
  readonly #encoded = new ByteQueue();
  readonly #hash: Hash = createHash("sha256");
  #entries = 0;
  #promptBytes: number;

  constructor(setup: Readable<Setup>) {
    this.#encoder = createEncoder(headOf(setup));
    this.#promptBytes = Buffer.byteLength(setup.system);
    this.#add(this.#encoder.head);
  }

  #add(json: string): void {
    const bytes = Buffer.from(json);
    this.#encoded.add(bytes);
    this.#hash.update(bytes);
  }

  request(entries: readonly Entry[], note: string | null): Omit<Request, "repliesSoFar"> {
    for (const entry of entries.slice(this.#entries)) {
      this.#add(this.#encoder.append(entry));
      for (const text of textsOf(entry)) this.#promptBytes += Buffer.byteLength(text);
    }
    this.#entries = entries.length;

    const prefix = this.#encoded.bytes;
    const tail = Buffer.from(this.#encoder.tail(note));
    const sha256 = this.#hash.copy().update(tail).digest("hex");
    const digest = { sha256, bytes: prefix.length + tail.length, renderer: RENDERER_VERSION };
    return { body: [prefix, tail], digest, promptBytes: this.#promptBytes };
  }
}

export class Prompt {
  readonly #conversation = new Conversation();
  #setup: Readable<Setup> | null = null;
  #segment: Segment | null = null;

  get setup(): Readable<Setup> {
    if (this.#setup === null) throw new Error("the session has not been created");
    return this.#setup;
  }

  setUp(setup: Readable<Setup>): void {
    this.#setup = setup;
    this.#segment = null;
  }

  see(happening: Happening): void {
    if (happening.type === "session.created" || happening.type === "session.configured")
      this.setUp(happening.data);
    this.#conversation.see(happening);
  }

  request(runningJobs: readonly Readable<JobSummary>[]): Request {
    const { entries, replies } = this.#conversation;
    this.#segment ??= new Segment(this.setup);
    return { ...this.#segment.request(entries, runningJobsNote(runningJobs)), repliesSoFar: replies };
  }
}
