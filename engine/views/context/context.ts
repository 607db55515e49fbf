// The entries that requests are made of. It measures them for the compaction rule, and carries out its plans.

import { MIN_ROOM, type Outline, type Round } from "../../../model/limits/compaction.ts";
import type { MaskFormat } from "../../../model/session/schema/facts.ts";
import type { OptionalPart } from "../../../model/turn/omission.ts";
import type { Entry, Head } from "../../core/provider.ts";
import type { CommittedEventOf } from "../../core/record.ts";
import { type Digest, digestText, fitted, largestFitting, linesOf, transcriptOf } from "./digest.ts";
import { masked, narrowed, without } from "./shorten.ts";
import { together, tokensAt, WEIGHTLESS, type Weight, weightOf, weightOfText } from "./weight.ts";

/** Below this, a text that is cut says less than its mask. */
const NARROWEST_LENGTH = 200;

interface Scale {
  density: number;
  trigger: number;
  mask: MaskFormat;
}

interface KeptRound {
  entries: Entry[];
  isMasked: boolean;
}

function isFrom(entry: Entry, ...senders: string[]): boolean {
  return entry.role === "user" && senders.includes(entry.origin?.from ?? "");
}

function isReply(entry: Entry): boolean {
  return entry.role === "assistant";
}

function weightOfAll(entries: readonly Entry[]): Weight {
  return entries.map(weightOf).reduce(together, WEIGHTLESS);
}

/** Each is rounded by itself, so that the total is the same however a pass groups them. */
function tokensOfAll(density: number, entries: readonly Entry[]): number {
  return entries.reduce((sum, entry) => sum + tokensAt(density, weightOf(entry)), 0);
}

/** One pass's view of the entries: which of them stay word for word, and what the rest cost. */
class Gauge {
  readonly pinned: ReadonlySet<Entry>;
  readonly #scale: Scale;

  /**
   * The turn's task always stays. So do the first message and the latest ones, in a quarter of what the
   * frame, the task and the least room for work leave, so they are never why a context cannot fit.
   */
  constructor(entries: readonly Entry[], frameTokens: number, scale: Scale) {
    this.#scale = scale;
    const messages = entries.filter((entry) => isFrom(entry, "task", "user"));
    const task = messages.findLast((entry) => isFrom(entry, "task"));
    const pinned = new Set(task ? [task] : []);
    let room = (scale.trigger - frameTokens - this.tokensOf([...pinned]) - MIN_ROOM) / 4;
    for (const message of [...messages.slice(0, 1), ...messages.toReversed()]) {
      const tokens = this.tokensOf([message]);
      if (pinned.has(message) || tokens > room) continue;
      pinned.add(message);
      room -= tokens;
    }
    this.pinned = pinned;
  }

  tokensOf(entries: readonly Entry[]): number {
    return tokensOfAll(this.#scale.density, entries);
  }

  loose(entries: readonly Entry[]): Entry[] {
    return entries.filter((entry) => !this.pinned.has(entry));
  }

  #changed(entries: readonly Entry[], change: (entry: Entry) => Entry): Entry[] {
    return entries.map((entry) => (this.pinned.has(entry) ? entry : change(entry)));
  }

  masked(round: KeptRound): KeptRound {
    if (round.isMasked) return round;
    const entries = this.#changed(round.entries, (entry) => masked(entry, this.#scale.mask));
    return this.tokensOf(entries) < this.tokensOf(round.entries) ? { entries, isMasked: true } : round;
  }

  /** The widest form of the round that fits. */
  narrowed(round: KeptRound, tokens: number): KeptRound {
    const fits = (entries: Entry[]): boolean => this.tokensOf(this.loose(entries)) <= tokens;
    if (fits(round.entries)) return round;
    for (const keepsImages of [true, false]) {
      const at = (length: number): Entry[] =>
        this.#changed(round.entries, (entry) => narrowed(entry, length, keepsImages));
      const length = largestFitting(4 * tokens, (tried) => fits(at(tried)));
      if (length >= NARROWEST_LENGTH) return { entries: at(length), isMasked: false };
    }
    return this.masked(round);
  }

  measured(round: KeptRound): Round {
    const outputs = round.entries.reduce(
      (sum, entry) => sum + (entry.role === "results" ? entry.results.length : 0),
      0,
    );
    return {
      messages: round.entries.filter((entry) => entry.role !== "results").length + outputs,
      outputs,
      full: this.tokensOf(this.loose(round.entries)),
      masked: this.tokensOf(this.loose(this.masked(round).entries)),
    };
  }
}

export class Context {
  /** In the order of a request. A pass replaces the list; otherwise it only grows. */
  entries: Entry[] = [];
  weight = WEIGHTLESS;
  /** What the provider's refusals have changed in the head. */
  readonly learned: Pick<Head, "summaries" | "needsBridge"> = {};
  /** The messages that were kept of the dropped rounds. */
  #carried: Entry[] = [];
  #digest: Digest | null = null;
  #rounds: KeptRound[] = [];

  add(entry: Entry): void {
    const open = this.#rounds.at(-1);
    // A new task opens a round too, so that a batch which is too large does not bar every later turn.
    // Its first reply joins it, or a pass could drop a round and free nothing.
    const opensRound = entry.role === "assistant" ? open?.entries.some(isReply) : isFrom(entry, "task");
    if (open === undefined || opensRound) this.#rounds.push({ entries: [entry], isMasked: false });
    else this.#rounds[this.#rounds.length - 1] = { entries: [...open.entries, entry], isMasked: false };
    this.entries.push(entry);
    this.weight = together(this.weight, weightOf(entry));
  }

  get task(): string {
    const task = this.entries.findLast((entry) => isFrom(entry, "task"));
    return task?.role === "user" ? task.text : "";
  }

  #digestEntries(): Entry[] {
    return this.#digest === null ? [] : [{ role: "user", text: digestText(this.#digest) }];
  }

  /** `frame` is what a request has beside the entries. */
  outline(frame: Weight, scale: Scale): Outline {
    const frameTokens = tokensAt(scale.density, frame);
    const gauge = new Gauge(this.entries, frameTokens, scale);
    const [newest = { messages: 0, outputs: 0, full: 0, masked: 0 }, ...older] = this.#rounds
      .map((round) => gauge.measured(round))
      .reverse();
    return {
      fixed: frameTokens + gauge.tokensOf([...gauge.pinned]),
      digest: gauge.tokensOf([...gauge.loose(this.#carried), ...this.#digestEntries()]),
      newest,
      older,
    };
  }

  /** All that a new digest must cover if so many of the oldest rounds are dropped. */
  transcript(rounds: number): string {
    const dropped = this.#rounds.slice(0, rounds).flatMap((round) => round.entries);
    const earlier = this.#digest === null ? [] : [`EARLIER: ${digestText(this.#digest)}`];
    return [...this.#carried.flatMap(transcriptOf), ...earlier, ...dropped.flatMap(transcriptOf)].join(
      "\n\n",
    );
  }

  #drop(plan: CommittedEventOf<"context.compacted">["data"], gauge: Gauge, digestTokens: number): void {
    const gone = [
      ...this.#carried,
      ...this.#rounds.splice(0, plan.dropped_rounds).flatMap((round) => round.entries),
    ];
    this.#carried = gone.filter((entry) => gauge.pinned.has(entry));
    const trimmed = [...(this.#digest?.trimmed ?? []), ...gauge.loose(gone).flatMap(linesOf)];
    const whole = {
      summary: plan.summary ?? this.#digest?.summary ?? "",
      trimmed: plan.strategy_used === "trim" ? trimmed : [],
    };
    this.#digest = fitted(whole, (text) => tokensAt(plan.density, weightOfText(text)) <= digestTokens);
  }

  compact(plan: CommittedEventOf<"context.compacted">["data"]): void {
    // The frame as it was measured: the session may have other tools by the time that this is folded again.
    const frameTokens = plan.tokens_before - tokensOfAll(plan.density, this.entries);
    const gauge = new Gauge(this.entries, frameTokens, plan);
    if (plan.digest_tokens !== null) this.#drop(plan, gauge, plan.digest_tokens);
    this.#rounds = this.#rounds.map((round, index, { length }) => {
      if (index === length - 1) return gauge.narrowed(round, plan.newest_tokens);
      return index < plan.masked_rounds ? gauge.masked(round) : round;
    });
    this.#gather();
  }

  /** Thinking and images go from the entries so far. Later ones are sent, since only one may have been bad. */
  omit(part: OptionalPart): void {
    if (part === "summaries") this.learned.summaries = false;
    if (part === "message_order") this.learned.needsBridge = true;
    if (part !== "thinking" && part !== "images") return;
    this.#rounds = this.#rounds.map((round) => ({
      ...round,
      entries: round.entries.map((entry) => without(entry, part)),
    }));
    this.#gather();
  }

  #gather(): void {
    this.entries = [
      ...this.#carried,
      ...this.#digestEntries(),
      ...this.#rounds.flatMap((round) => round.entries),
    ];
    this.weight = weightOfAll(this.entries);
  }
}
