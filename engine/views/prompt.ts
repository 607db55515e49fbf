// A request is a frozen head, an append-only body and a small tail. Each entry is encoded and hashed once,
// so a round costs the same at any depth, and the provider's cache stays warm.
import { createHash, type Hash } from "node:crypto";
import { albumStep, EMPTY_ALBUM } from "../../model/image.ts";
import type { JobSummary } from "../../model/session/events.ts";
import type { RequestDigest, Setup } from "../../model/session/facts.ts";
import type { Happening } from "../journal/record.ts";
import type { Readable } from "../journal/texts.ts";
import { ByteQueue } from "../process/byte-queue.ts";
import { createEncoder, RENDERER_VERSION } from "../providers/index.ts";
import type { CallResult, Encoder, Entry, Head } from "../providers/types.ts";
import type { Settings } from "../settings/schema.ts";
import { Conversation } from "./conversation.ts";
import { imagesLeftOut, runningJobsNote, schemaSection } from "./words.ts";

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

export function headOf({ model, system, tools, settings }: Readable<Setup>): Head {
  const chosen = JSON.parse(settings) as Partial<Settings>;
  const { maxOutputTokens = null, thinking = null, images = true, outputSchema } = chosen;
  return {
    model,
    system: outputSchema ? `${system}\n\n${schemaSection(outputSchema)}` : system,
    tools: JSON.parse(tools) as Head["tools"],
    maxOutputTokens,
    thinking,
    images,
  };
}

/** The requests that share one head. It keeps only their hash, and gives their bytes to `keep`. */
export class Segment {
  readonly #encoder: Encoder;
  readonly #hash: Hash = createHash("sha256");
  readonly #keep: ((bytes: Buffer) => void) | undefined;
  readonly #showsImages: boolean;
  #album = EMPTY_ALBUM;
  #bytes = 0;

  constructor(head: Head, keep?: (bytes: Buffer) => void) {
    this.#encoder = createEncoder(head);
    this.#keep = keep;
    this.#showsImages = head.images !== false;
    this.#add(this.#encoder.head);
  }

  #add(json: string): void {
    const bytes = Buffer.from(json);
    this.#keep?.(bytes);
    this.#hash.update(bytes);
    this.#bytes += bytes.length;
  }

  #withImagesAdmitted(result: CallResult): CallResult {
    const { images: offered, ...rest } = result;
    if (offered === undefined) return result;
    const images = offered.filter((image) => {
      const { state, shown } = albumStep(this.#album, image);
      this.#album = state;
      return shown && this.#showsImages;
    });
    const leftOut = offered.length - images.length;
    const text = leftOut === 0 ? rest.text : `${rest.text}\n${imagesLeftOut(leftOut)}`;
    return { ...rest, text, ...(images.length > 0 && { images }) };
  }

  append(entry: Entry): void {
    const admitted =
      entry.role === "results"
        ? { ...entry, results: entry.results.map((result) => this.#withImagesAdmitted(result)) }
        : entry;
    this.#add(this.#encoder.append(admitted));
  }

  /** The end of a request for the entries so far. More can still be appended. */
  close(runningJobs: readonly Readable<JobSummary>[]): { tail: Buffer; digest: RequestDigest } {
    const tail = Buffer.from(this.#encoder.tail(runningJobsNote(runningJobs)));
    const sha256 = this.#hash.copy().update(tail).digest("hex");
    return { tail, digest: { sha256, bytes: this.#bytes + tail.length, renderer: RENDERER_VERSION } };
  }
}

/** A segment with its bytes, to be sent. */
class KeptSegment {
  readonly #encoded = new ByteQueue();
  readonly #segment: Segment;
  #entries = 0;
  #promptBytes: number;

  constructor(setup: Readable<Setup>) {
    this.#segment = new Segment(headOf(setup), (bytes) => this.#encoded.add(bytes));
    this.#promptBytes = Buffer.byteLength(setup.system);
  }

  request(
    entries: readonly Entry[],
    runningJobs: readonly Readable<JobSummary>[],
  ): Omit<Request, "repliesSoFar"> {
    for (const entry of entries.slice(this.#entries)) {
      this.#segment.append(entry);
      for (const text of textsOf(entry)) this.#promptBytes += Buffer.byteLength(text);
    }
    this.#entries = entries.length;

    const { tail, digest } = this.#segment.close(runningJobs);
    return { body: [this.#encoded.bytes, tail], digest, promptBytes: this.#promptBytes };
  }
}

export class Prompt {
  /** Kept so that a change of setup can encode them again at once. */
  readonly #entries: Entry[] = [];
  readonly #conversation = new Conversation((entry) => this.#entries.push(entry));
  #setup: Readable<Setup> | null = null;
  #segment: KeptSegment | null = null;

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
    this.#segment ??= new KeptSegment(this.setup);
    return { ...this.#segment.request(this.#entries, runningJobs), repliesSoFar: this.#conversation.replies };
  }
}
