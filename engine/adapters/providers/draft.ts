// A reply that is still streaming, independent of the wire format. It enforces the size limits and reports progress.

import { NO_USAGE, type Usage } from "../../../model/common/usage.ts";
import type { Finish } from "../../../model/turn/reply.ts";
import type { CallBlock, ReplyBlock, StreamDelta, TextBlock, ThinkingBlock } from "../../core/provider.ts";
import { isBlank } from "./encoding.ts";
import { AttemptError } from "./failures.ts";
import { MAX_CALLS, MAX_PARTS, MAX_REPLY_BYTES } from "./limits.ts";

/** Reads one wire format's events into a draft. */
export interface Decoder {
  /** Takes one event's data. It throws an AttemptError to end the attempt. */
  read(data: string): void;
  /** The reply, once the stream is over. */
  parts(): ReplyBlock[];
}

const ENDS_IN_HIGH_SURROGATE = /[\ud800-\udbff]$/;

export class ReplyDraft {
  usage: Usage = NO_USAGE;
  /** Set once the provider has said why the reply ended. Only usage may still follow. */
  finish: Finish | null = null;
  /** The provider's explanation of an unusual finish reason. */
  explanation = "";
  /** The provider said that the model stopped to call a tool. */
  announcesCall = false;
  /** Set by the stream's last event. */
  ended = false;
  /** The size of the reply so far. It grows with every token. */
  bytes = 0;

  readonly #onDelta: (delta: StreamDelta) => void;
  readonly #parts: ReplyBlock[] = [];
  readonly #heldBack = { text: "", thinking: "" };
  #calls = 0;

  constructor(onDelta: (delta: StreamDelta) => void) {
    this.#onDelta = onDelta;
  }

  finishAs(finish: Finish, explanation = ""): void {
    this.finish = finish;
    this.explanation = explanation;
  }

  /** If the finish reason announces a call and none arrived, the server lost it, so the text is not a final answer. */
  ending(): { finish: Finish; explanation: string } {
    const finish = this.finish ?? "stop";
    return finish === "stop" && this.announcesCall && this.#calls === 0
      ? { finish: "bad_call", explanation: "the reply ended for a tool call, and held none" }
      : { finish, explanation: this.explanation };
  }

  startText(): TextBlock {
    return this.#start({ type: "text", text: "" });
  }

  startThinking(): ThinkingBlock {
    return this.#start({ type: "thinking", text: "", opaque: null });
  }

  startCall(name: string): CallBlock {
    this.#calls += 1;
    if (this.#calls > MAX_CALLS)
      throw new AttemptError("oversized", `the reply has more than ${MAX_CALLS} calls`);
    this.count(name);
    return this.#start({ type: "tool_call", name, arguments: "" });
  }

  write(part: ReplyBlock, piece: string): void {
    if (piece === "") return;
    this.count(piece);
    if (part.type === "tool_call") {
      part.arguments += piece;
    } else {
      part.text += piece;
      this.#emitDelta(part.type, piece);
    }
  }

  /** Counts a piece of the reply that the decoder keeps itself, such as a signature. */
  count(piece: string): void {
    this.bytes += Buffer.byteLength(piece);
    if (this.bytes > MAX_REPLY_BYTES) {
      throw new AttemptError("oversized", `the reply is longer than ${MAX_REPLY_BYTES} bytes`);
    }
  }

  parts(): ReplyBlock[] {
    return this.#parts.filter((part) => this.keeps(part)).map(sanitizePart);
  }

  keeps(part: ReplyBlock): boolean {
    if (part.type === "text") return !isBlank(part.text);
    if (part.type === "thinking") return part.opaque !== null || !isBlank(part.text);
    // Empty arguments mean {}, but in a cut reply they may just not have arrived.
    return this.finish === "stop" || !isBlank(part.arguments);
  }

  #start<Part extends ReplyBlock>(part: Part): Part {
    if (this.#parts.push(part) > MAX_PARTS) {
      throw new AttemptError("oversized", `the reply has more than ${MAX_PARTS} parts`);
    }
    return part;
  }

  /** A server may split a surrogate pair between two events; an observer gets it whole. */
  #emitDelta(kind: StreamDelta["kind"], piece: string): void {
    const pending = this.#heldBack[kind] + piece;
    const whole = ENDS_IN_HIGH_SURROGATE.test(pending) ? pending.length - 1 : pending.length;
    this.#heldBack[kind] = pending.slice(whole);
    if (whole > 0) this.#onDelta({ kind, text: pending.slice(0, whole).toWellFormed() });
  }
}

function sanitizePart(part: ReplyBlock): ReplyBlock {
  if (part.type !== "tool_call") return { ...part, text: part.text.toWellFormed() };
  // The name is sent back in later requests, where an invalid one would fail every later request.
  return {
    ...part,
    name:
      part.name
        .trim()
        .slice(0, 64)
        .replace(/[^A-Za-z0-9_-]/g, "_") || "unnamed",
  };
}
