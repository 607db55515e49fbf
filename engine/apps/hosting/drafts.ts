// Gathers the text of each reply that is being written, once for all its readers, and merges its deltas.
import { positionOfEvent, replyIdOf } from "../../base/ids.ts";
import type { SessionEvent } from "../../views/events.ts";

const MERGE_MS = 100;
/** Each delta repeats the text so far, so a reply gets no more of them past this many characters. */
const MAX_DRAFT_LENGTH = 1_000_000;
/** If a reply's last event is lost, its draft stays until this many newer ones have pushed it out. */
const MAX_DRAFTS = 4096;

type RawDelta = Extract<SessionEvent, { type: "output.message.delta" | "reason.thinking.delta" }>;
export type MergedDelta = RawDelta & { data: { message_id: string; accumulated: string } };

export function isDelta<Each extends { type: string }>(message: Each): message is Each & RawDelta {
  return message.type === "output.message.delta" || message.type === "reason.thinking.delta";
}

export function mergeDeltas(earlier: MergedDelta | undefined, later: MergedDelta): MergedDelta {
  return { ...later, data: { ...later.data, delta: (earlier?.data.delta ?? "") + later.data.delta } };
}

interface Draft {
  messageId: string;
  /** Of the last event received. */
  position: { sequence: number; live: number };
  texts: Record<RawDelta["type"], string>;
  unsent: Map<RawDelta["type"], MergedDelta>;
  timer?: NodeJS.Timeout | undefined;
}

export class Drafts {
  readonly #drafts = new Map<string, Draft>();
  readonly #emit: (delta: MergedDelta) => void;

  constructor(emit: (delta: MergedDelta) => void) {
    this.#emit = emit;
  }

  #flush(draft: Draft): void {
    clearTimeout(draft.timer);
    draft.timer = undefined;
    for (const delta of draft.unsent.values()) this.#emit(delta);
    draft.unsent.clear();
  }

  #drop(sessionId: string): void {
    const draft = this.#drafts.get(sessionId);
    if (draft !== undefined) this.#flush(draft);
    this.#drafts.delete(sessionId);
  }

  /** Call this before publishing the event at `sequence`, since it flushes the deltas that precede it. */
  advanceTo(sessionId: string, sequence: number): void {
    const draft = this.#drafts.get(sessionId);
    if (draft === undefined || sequence <= draft.position.sequence) return;
    this.#flush(draft);
    draft.position = { sequence, live: 0 };
  }

  #begin(sessionId: string, turnId: string, sequence: number): void {
    this.#drop(sessionId);
    const [oldest = ""] = this.#drafts.keys();
    if (this.#drafts.size === MAX_DRAFTS) this.#drop(oldest);
    this.#drafts.set(sessionId, {
      messageId: replyIdOf(turnId, sequence),
      position: { sequence, live: 0 },
      texts: { "output.message.delta": "", "reason.thinking.delta": "" },
      unsent: new Map(),
    });
  }

  /** After a gap the text would be wrong, so the rest of that reply comes only with its completion. */
  #onLiveEvent(draft: Draft, event: SessionEvent): void {
    const position = positionOfEvent(event.session_id, event.id);
    const isNext =
      position?.sequence === draft.position.sequence && position.live === draft.position.live + 1;
    const isFull = isDelta(event) && draft.texts[event.type].length > MAX_DRAFT_LENGTH;
    if (!isNext || isFull) {
      this.#drop(event.session_id);
      return;
    }
    draft.position = position;
    if (!isDelta(event)) return;

    draft.texts[event.type] += event.data.delta;
    const data = { ...event.data, message_id: draft.messageId, accumulated: draft.texts[event.type] };
    draft.unsent.set(event.type, mergeDeltas(draft.unsent.get(event.type), { ...event, data }));
    draft.timer ??= setTimeout(() => this.#flush(draft), MERGE_MS).unref();
  }

  onEvent(event: SessionEvent): void {
    const { session_id: id, type } = event;
    const draft = this.#drafts.get(id);
    if (event.type === "output.message.started") this.#begin(id, event.data.turn_id, event.sequence);
    else if (type === "output.message.completed" || type === "output.message.discarded") this.#drop(id);
    else if (event.sequence !== undefined) this.advanceTo(id, event.sequence);
    else if (draft !== undefined) this.#onLiveEvent(draft, event);
  }
}
