// The entries that requests are made of. This measures them for the compaction rule, and carries out its plans.

import type { Outline, Round } from "../../../model/limits/compaction.ts";
import { choosePinned, type EntryKind, opensRound } from "../../../model/limits/pinning.ts";
import {
  type ImageTotals,
  imageStep,
  MAX_IMAGES,
  MAX_TOTAL_IMAGE_BYTES,
  NO_IMAGES,
} from "../../../model/output/image.ts";
import type { MaskFormat } from "../../../model/session/schema/compaction.ts";
import type { OptionalPart } from "../../../model/turn/omission.ts";
import { type ConversationEntry, imagesIn, type RequestHead } from "../../core/provider.ts";
import type { CommittedEventOf } from "../../core/record.ts";
import { type Digest, digestLinesOf, digestText, fitDigest, largestFitting, transcriptOf } from "./digest.ts";
import { maskEntry, omitPart, truncateEntry, withoutOldImages } from "./shorten.ts";
import { addSizes, type PromptSize, sizeOfEntry, sizeOfText, tokensAt, ZERO_SIZE } from "./size.ts";

/** A text that is truncated to fewer characters says less than its mask would. */
const MIN_CUT_LENGTH = 200;

/** Left free when old images make room, so that the next ones fit without a break in the provider's cache. */
const SPARE_IMAGES: ImageTotals = { images: MAX_IMAGES / 2, bytes: MAX_TOTAL_IMAGE_BYTES / 2 };

interface PassSettings {
  density: number;
  trigger: number;
  mask: MaskFormat;
}

interface ContextRound {
  entries: ConversationEntry[];
  isMasked: boolean;
}

function isFrom(entry: ConversationEntry, ...senders: string[]): boolean {
  return entry.role === "user" && senders.includes(entry.origin?.from ?? "");
}

function isReply(entry: ConversationEntry): boolean {
  return entry.role === "assistant";
}

function kindOf(entry: ConversationEntry): EntryKind {
  if (entry.role === "user") return isFrom(entry, "task") ? "task" : "message";
  return entry.role === "assistant" ? "reply" : "results";
}

function totalSize(entries: readonly ConversationEntry[]): PromptSize {
  return entries.map(sizeOfEntry).reduce(addSizes, ZERO_SIZE);
}

/** Each entry is rounded separately, so that the total is the same however a pass groups them. */
function totalTokens(density: number, entries: readonly ConversationEntry[]): number {
  return entries.reduce((sum, entry) => sum + tokensAt(density, sizeOfEntry(entry)), 0);
}

/** How many of the oldest entries must lose their images for the others' to fit beside `taken`. */
function entriesOverImageLimit(entries: readonly ConversationEntry[], taken: ImageTotals): number {
  let totals = taken;
  const overflows = (entry: ConversationEntry): boolean =>
    imagesIn(entry).some((image) => {
      const { state, shown } = imageStep(totals, image);
      totals = state;
      return !shown;
    });
  return entries.findLastIndex(overflows) + 1;
}

/** One pass's view of the entries: which of them stay word for word, and what the rest cost. */
class CompactionPass {
  readonly pinned: ReadonlySet<ConversationEntry>;
  readonly #settings: PassSettings;

  constructor(entries: readonly ConversationEntry[], overheadTokens: number, settings: PassSettings) {
    this.#settings = settings;
    const messages = entries.filter((entry) => isFrom(entry, "task", "user"));
    const task = messages.filter((entry) => isFrom(entry, "task")).slice(-1);
    const first = messages.slice(0, 1).filter((entry) => entry !== task[0]);
    const later = messages
      .slice(1)
      .filter((entry) => entry !== task[0])
      .reverse();
    const chosen = choosePinned(settings.trigger, overheadTokens, {
      task: this.tokensOf(task),
      first: this.tokensOf(first),
      later: later.map((message) => this.tokensOf([message])),
    });
    this.pinned = new Set([
      ...task,
      ...(chosen.first ? first : []),
      ...later.filter((_, index) => chosen.later[index]),
    ]);
  }

  tokensOf(entries: readonly ConversationEntry[]): number {
    return totalTokens(this.#settings.density, entries);
  }

  unpinned(entries: readonly ConversationEntry[]): ConversationEntry[] {
    return entries.filter((entry) => !this.pinned.has(entry));
  }

  #changed(
    entries: readonly ConversationEntry[],
    change: (entry: ConversationEntry) => ConversationEntry,
  ): ConversationEntry[] {
    return entries.map((entry) => (this.pinned.has(entry) ? entry : change(entry)));
  }

  masked(round: ContextRound): ContextRound {
    if (round.isMasked) return round;
    const entries = this.#changed(round.entries, (entry) => maskEntry(entry, this.#settings.mask));
    return this.tokensOf(entries) < this.tokensOf(round.entries) ? { entries, isMasked: true } : round;
  }

  /** The least truncated form of the round that fits in `tokens`. */
  narrowed(round: ContextRound, tokens: number): ContextRound {
    const fits = (entries: ConversationEntry[]): boolean => this.tokensOf(this.unpinned(entries)) <= tokens;
    if (fits(round.entries)) return round;
    for (const keepsImages of [true, false]) {
      const at = (length: number): ConversationEntry[] =>
        this.#changed(round.entries, (entry) => truncateEntry(entry, length, keepsImages));
      const length = largestFitting(4 * tokens, (tried) => fits(at(tried)));
      if (length >= MIN_CUT_LENGTH) return { entries: at(length), isMasked: false };
    }
    return this.masked(round);
  }

  measured(round: ContextRound): Round {
    const outputs = round.entries.reduce(
      (sum, entry) => sum + (entry.role === "results" ? entry.results.length : 0),
      0,
    );
    return {
      messages: round.entries.filter((entry) => entry.role !== "results").length + outputs,
      outputs,
      full: this.tokensOf(this.unpinned(round.entries)),
      masked: this.tokensOf(this.unpinned(this.masked(round).entries)),
    };
  }
}

export class Context {
  /** In the order of a request. The list only grows. Any other change replaces it. */
  entries: ConversationEntry[] = [];
  size = ZERO_SIZE;
  /** What the provider's refusals have changed in the head. */
  readonly learned: Pick<RequestHead, "summaries" | "needsBridge"> = {};
  /** The pinned messages of the rounds that have been dropped. */
  #pinnedFromDropped: ConversationEntry[] = [];
  #digest: Digest | null = null;
  #rounds: ContextRound[] = [];

  /** A user's new images are always shown, at the cost of the oldest. */
  #makeRoomFor(message: ConversationEntry): void {
    const entries = [...this.entries, message];
    if (entriesOverImageLimit(entries, NO_IMAGES) === 0) return;
    const oldest = new Set(entries.slice(0, entriesOverImageLimit(entries, SPARE_IMAGES)));
    this.#changeEntries((entry) => (oldest.has(entry) ? withoutOldImages(entry) : entry));
  }

  add(entry: ConversationEntry): void {
    if (entry.role === "user" && entry.images) this.#makeRoomFor(entry);
    const open = this.#rounds.at(-1);
    if (open === undefined || opensRound(kindOf(entry), open.entries.some(isReply)))
      this.#rounds.push({ entries: [entry], isMasked: false });
    else this.#rounds[this.#rounds.length - 1] = { entries: [...open.entries, entry], isMasked: false };
    this.entries.push(entry);
    this.size = addSizes(this.size, sizeOfEntry(entry));
  }

  get task(): string {
    const task = this.entries.findLast((entry) => isFrom(entry, "task"));
    return task?.role === "user" ? task.text : "";
  }

  #digestEntries(): ConversationEntry[] {
    return this.#digest === null ? [] : [{ role: "user", text: digestText(this.#digest) }];
  }

  /** `overhead` is the size of a request without its entries. */
  outline(overhead: PromptSize, settings: PassSettings): Outline {
    const overheadTokens = tokensAt(settings.density, overhead);
    const pass = new CompactionPass(this.entries, overheadTokens, settings);
    const [newest = { messages: 0, outputs: 0, full: 0, masked: 0 }, ...older] = this.#rounds
      .map((round) => pass.measured(round))
      .reverse();
    return {
      fixed: overheadTokens + pass.tokensOf([...pass.pinned]),
      digest: pass.tokensOf([...pass.unpinned(this.#pinnedFromDropped), ...this.#digestEntries()]),
      newest,
      older,
    };
  }

  /** The text to summarise if this many of the oldest rounds are dropped. */
  transcript(rounds: number): string {
    const dropped = this.#rounds.slice(0, rounds).flatMap((round) => round.entries);
    const earlier = this.#digest === null ? [] : [`EARLIER: ${digestText(this.#digest)}`];
    return [
      ...this.#pinnedFromDropped.flatMap(transcriptOf),
      ...earlier,
      ...dropped.flatMap(transcriptOf),
    ].join("\n\n");
  }

  #drop(
    plan: CommittedEventOf<"context.compacted">["data"],
    pass: CompactionPass,
    digestTokens: number,
  ): void {
    const dropped = [
      ...this.#pinnedFromDropped,
      ...this.#rounds.splice(0, plan.dropped_rounds).flatMap((round) => round.entries),
    ];
    this.#pinnedFromDropped = dropped.filter((entry) => pass.pinned.has(entry));
    const trimmed = [...(this.#digest?.trimmed ?? []), ...pass.unpinned(dropped).flatMap(digestLinesOf)];
    const whole = {
      summary: plan.summary ?? this.#digest?.summary ?? "",
      trimmed: plan.strategy_used === "trim" ? trimmed : [],
    };
    this.#digest = fitDigest(whole, (text) => tokensAt(plan.density, sizeOfText(text)) <= digestTokens);
  }

  compact(plan: CommittedEventOf<"context.compacted">["data"]): void {
    // Use the overhead that was measured then, as the session may have other tools when this event is replayed.
    const overheadTokens = plan.tokens_before - totalTokens(plan.density, this.entries);
    const pass = new CompactionPass(this.entries, overheadTokens, plan);
    if (plan.digest_tokens !== null) this.#drop(plan, pass, plan.digest_tokens);
    this.#rounds = this.#rounds.map((round, index, { length }) => {
      if (index === length - 1) return pass.narrowed(round, plan.newest_tokens);
      return index < plan.masked_rounds ? pass.masked(round) : round;
    });
    this.#rebuildEntries();
  }

  /** Removes thinking or images from the existing entries. Later entries keep theirs, as perhaps only one was bad. */
  omit(part: OptionalPart): void {
    if (part === "summaries") this.learned.summaries = false;
    if (part === "message_order") this.learned.needsBridge = true;
    if (part === "thinking" || part === "images") this.#changeEntries((entry) => omitPart(entry, part));
  }

  #changeEntries(change: (entry: ConversationEntry) => ConversationEntry): void {
    this.#pinnedFromDropped = this.#pinnedFromDropped.map(change);
    this.#rounds = this.#rounds.map((round) => ({ ...round, entries: round.entries.map(change) }));
    this.#rebuildEntries();
  }

  #rebuildEntries(): void {
    this.entries = [
      ...this.#pinnedFromDropped,
      ...this.#digestEntries(),
      ...this.#rounds.flatMap((round) => round.entries),
    ];
    this.size = totalSize(this.entries);
  }
}
