// A request is a frozen head, an append-only body and a small tail. Each entry is encoded and hashed once,
// so a round costs the same however long the conversation is, and the provider's cache stays warm. That is also
// why these classes change in place: an immutable list of entries would be copied in every round.

import { createHash, type Hash } from "node:crypto";
import { promptTokens } from "../../../model/common/usage.ts";
import type { Outline } from "../../../model/limits/compaction.ts";
import { imageStep, NO_IMAGES } from "../../../model/output/image.ts";
import type { JobSummary, RequestDigest, SessionSetup } from "../../../model/session/schema/facts.ts";
import type { OptionalPart } from "../../../model/turn/omission.ts";
import { createEncoder, rendererOf } from "../../adapters/providers/renderer.ts";
import { ByteQueue } from "../../base/byte-queue.ts";
import type { Settings } from "../../base/settings/schema.ts";
import {
  type CallResult,
  type ConversationEntry,
  type Encoder,
  imagesIn,
  type RequestHead,
} from "../../core/provider.ts";
import type { CommittedEvent, CommittedEventOf } from "../../core/record.ts";
import type { WithTexts } from "../../core/texts.ts";
import { type FirstTestRun, verifySection } from "./advice.ts";
import { Context } from "./context.ts";
import { ConversationBuilder } from "./conversation.ts";
import { imagesLeftOut, runningJobsNote, schemaSection } from "./messages.ts";
import {
  addSizes,
  DEFAULT_DENSITY,
  densityOf,
  type PromptSize,
  sizeOfHead,
  sizeOfText,
  tokensAt,
} from "./size.ts";
import type { SummaryInput } from "./summary-request.ts";

type RunningJobs = readonly WithTexts<JobSummary>[];

interface Request {
  body: Buffer[];
  digest: RequestDigest;
  promptBytes: number;
  /** The optional parts in it, which can be left out if the provider refuses it. */
  holds: OptionalPart[];
  /** An estimate. */
  tokens: number;
  repliesSoFar: number;
}

/** Thinking is left out, since providers differ on whether they count it again. */
function textsOf(entry: ConversationEntry): string[] {
  if (entry.role === "user") return [entry.text];
  if (entry.role === "results") return entry.results.map((result) => result.text);
  return entry.parts.map((part) =>
    part.type === "tool_call" ? part.arguments : part.type === "text" ? part.text : "",
  );
}

function optionalPartIn(entry: ConversationEntry, { model, images }: RequestHead): OptionalPart | null {
  if (entry.role !== "assistant") return images !== false && imagesIn(entry).length > 0 ? "images" : null;
  const thinks = entry.parts.some((part) => part.type === "thinking" && part.opaque !== null);
  return thinks && entry.model === model ? "thinking" : null;
}

/** Only renderer 1 ends each request on the note. Since then, a note is an entry. */
export function tailNote(renderer: number, runningJobs: RunningJobs): string | null {
  return renderer === 1 ? runningJobsNote(runningJobs) : null;
}

/** What a request's head is made from. A rewind changes none of it. */
export type PromptSetup = WithTexts<SessionSetup> & { firstTestRun?: FirstTestRun | undefined };

function verifyCommandOf({ settings }: PromptSetup): unknown {
  return (JSON.parse(settings) as Partial<Settings>).verify;
}

/** Null if the event changes nothing. The first run of the tests comes before any request under its command. */
export function setupAfter(earlier: PromptSetup | null, { type, data }: CommittedEvent): PromptSetup | null {
  if (type === "verify.completed" && data.stage === "before")
    return earlier && { ...earlier, firstTestRun: data };
  if (type !== "session.created" && type !== "session.configured") return null;
  const keepsRun = earlier?.firstTestRun !== undefined && verifyCommandOf(earlier) === verifyCommandOf(data);
  return keepsRun ? { ...data, firstTestRun: earlier.firstTestRun } : data;
}

export function headOf({ model, system, tools, settings, wire, firstTestRun }: PromptSetup): RequestHead {
  const chosen = JSON.parse(settings) as Partial<Settings>;
  const { maxOutputTokens = null, thinking = null, images = true, outputSchema } = chosen;
  const sections = [
    system,
    // Renderer 1, which has no `wire`, said nothing of the tests.
    ...(wire && firstTestRun ? [verifySection(firstTestRun, chosen.verifyAllowRed ?? false)] : []),
    ...(outputSchema ? [schemaSection(outputSchema)] : []),
  ];
  return {
    model,
    system: sections.join("\n\n"),
    tools: JSON.parse(tools) as RequestHead["tools"],
    maxOutputTokens,
    thinking,
    images,
    wire,
  };
}

/** Takes a request's entries in order, and puts a note in place of the images that it cannot hold. */
export class ImageLimiter {
  readonly #showsImages: boolean;
  #imageTotals = NO_IMAGES;

  constructor(head: RequestHead) {
    this.#showsImages = head.images !== false;
  }

  #withImagesAdmitted<Part extends Pick<CallResult, "text" | "images">>(
    part: Part,
    kind: "result" | "message",
  ): Omit<Part, "images"> {
    const { images: offered, ...rest } = part;
    if (offered === undefined) return part;
    const images = offered.filter((image) => {
      const { state, shown } = imageStep(this.#imageTotals, image);
      this.#imageTotals = state;
      return shown && this.#showsImages;
    });
    const leftOut = offered.length - images.length;
    const text = leftOut === 0 ? part.text : `${part.text}\n${imagesLeftOut(leftOut, kind)}`;
    return { ...rest, text, ...(images.length > 0 && { images }) };
  }

  admit(entry: ConversationEntry): ConversationEntry {
    if (entry.role === "assistant" || imagesIn(entry).length === 0) return entry;
    if (entry.role === "user") return this.#withImagesAdmitted(entry, "message");
    return { ...entry, results: entry.results.map((result) => this.#withImagesAdmitted(result, "result")) };
  }
}

/** Encodes the requests that share one head. It keeps only a running hash, and passes the bytes to `onBytes`. */
export class RequestHasher {
  readonly #encoder: Encoder;
  readonly #hash: Hash = createHash("sha256");
  readonly #onBytes: ((bytes: Buffer) => void) | undefined;
  readonly #images: ImageLimiter;
  readonly #renderer: number;
  #bytes = 0;

  constructor(head: RequestHead, onBytes?: (bytes: Buffer) => void) {
    this.#encoder = createEncoder(head);
    this.#onBytes = onBytes;
    this.#renderer = rendererOf(head);
    this.#images = new ImageLimiter(head);
    this.#add(this.#encoder.head);
  }

  #add(json: string): void {
    const bytes = Buffer.from(json);
    this.#onBytes?.(bytes);
    this.#hash.update(bytes);
    this.#bytes += bytes.length;
  }

  append(entry: ConversationEntry): void {
    this.#add(this.#encoder.append(this.#images.admit(entry)));
  }

  /** The end of a request for the entries so far. More can still be appended. */
  close(runningJobs: RunningJobs): { tail: Buffer; digest: RequestDigest } {
    const tail = Buffer.from(this.#encoder.tail(tailNote(this.#renderer, runningJobs)));
    const sha256 = this.#hash.copy().update(tail).digest("hex");
    return { tail, digest: { sha256, bytes: this.#bytes + tail.length, renderer: this.#renderer } };
  }
}

/** A hasher that also keeps the bytes, so that they can be sent. */
class RequestBuffer {
  readonly head: RequestHead;
  readonly #holds = new Set<OptionalPart>();
  readonly #encoded = new ByteQueue();
  readonly #buffer: RequestHasher;
  #entries = 0;
  #endsOnResults = false;
  #promptBytes: number;

  constructor(head: RequestHead) {
    this.head = head;
    if (head.summaries !== false) this.#holds.add("summaries");
    this.#buffer = new RequestHasher(head, (bytes) => this.#encoded.add(bytes));
    this.#promptBytes = Buffer.byteLength(head.system);
  }

  request(
    entries: readonly ConversationEntry[],
    runningJobs: RunningJobs,
  ): Pick<Request, "body" | "digest" | "promptBytes" | "holds"> {
    for (const entry of entries.slice(this.#entries)) {
      this.#buffer.append(entry);
      const part = optionalPartIn(entry, this.head);
      if (part !== null) this.#holds.add(part);
      // In Chat Completions, a result's images follow it as a user message.
      if (entry.role === "user" ? this.#endsOnResults : part === "images") this.#holds.add("message_order");
      this.#endsOnResults = entry.role === "results";
      for (const text of textsOf(entry)) this.#promptBytes += Buffer.byteLength(text);
    }
    this.#entries = entries.length;

    const { tail, digest } = this.#buffer.close(runningJobs);
    return {
      body: [this.#encoded.bytes, tail],
      digest,
      promptBytes: this.#promptBytes,
      holds: [...this.#holds],
    };
  }
}

export class PromptBuilder {
  readonly #context = new Context();
  readonly #conversation = new ConversationBuilder((entry) => this.#context.add(entry));
  #setup: PromptSetup | null = null;
  #head: { head: RequestHead; size: PromptSize } | null = null;
  #buffer: RequestBuffer | null = null;
  #density = DEFAULT_DENSITY;

  get setup(): PromptSetup {
    if (this.#setup === null) throw new Error("the session has not been created");
    return this.#setup;
  }

  setUp(setup: PromptSetup): void {
    this.#setup = setup;
    this.#head = null;
    this.#buffer = null;
  }

  #headWithSize(): { head: RequestHead; size: PromptSize } {
    if (this.#head !== null) return this.#head;
    const head = headOf(this.setup);
    this.#head = { head, size: sizeOfHead(head) };
    return this.#head;
  }

  /** The size of a request without its entries. */
  #overhead(runningJobs: RunningJobs): PromptSize {
    const note = runningJobsNote(runningJobs);
    const { size } = this.#headWithSize();
    return note === null ? size : addSizes(size, sizeOfText(note));
  }

  see(event: CommittedEvent): void {
    const { type, data } = event;
    const setup = setupAfter(this.#setup, event);
    if (setup !== null) this.setUp(setup);
    if (type === "output.message.completed") {
      this.#density = densityOf(promptTokens(data.usage), addSizes(this.#overhead([]), this.#context.size));
    }
    const { entries } = this.#context;
    if (type === "context.compacted") this.#context.compact(data);
    if (type === "context.omitted") this.#context.omit(data.part);
    this.#conversation.see(event);
    if (type === "context.omitted" || this.#context.entries !== entries) this.#buffer = null;
  }

  request(runningJobs: RunningJobs, model = this.setup.model): Request {
    const { head } = this.#headWithSize();
    if (this.#buffer?.head.model !== model)
      this.#buffer = new RequestBuffer({ ...head, model, ...this.#context.learned });
    const overhead = this.#overhead(rendererOf(head) === 1 ? runningJobs : []);
    return {
      ...this.#buffer.request(this.#context.entries, runningJobs),
      tokens: tokensAt(this.#density, addSizes(overhead, this.#context.size)),
      repliesSoFar: this.#conversation.replies,
    };
  }

  measure({ running_jobs, mask, trigger }: CommittedEventOf<"context.measuring">["data"]): {
    outline: Outline;
    density: number;
  } {
    const density = this.#density;
    return {
      outline: this.#context.outline(this.#overhead(running_jobs), { density, trigger, mask }),
      density,
    };
  }

  holdsInstructions(path: string): boolean {
    return this.#context.entries.some(
      (entry) =>
        entry.role === "results" && entry.results.some(({ instructions }) => instructions?.includes(path)),
    );
  }

  get summaryInput(): SummaryInput {
    return { setup: this.setup, context: this.#context, density: this.#density };
  }
}
