// The conversation that the model sees, folded from events. It only ever grows at its end.

import { isNested } from "../../../model/session/schema/events.ts";
import type { CallResult, ConversationEntry, SizedImage } from "../../core/provider.ts";
import type { CommittedEvent, CommittedEventOf } from "../../core/record.ts";
import { type FolderInstructions, parseArguments } from "../../core/tool.ts";
import { undoText } from "../changes/undo-text.ts";
import { restoredText } from "../protection.ts";
import { adviceText, findingsText } from "./advice.ts";
import {
  correctionText,
  instructionsText,
  jobEndText,
  jobsNote,
  recalledJobText,
  reminderText,
  resultText,
} from "./messages.ts";

type Reply = CommittedEventOf<"output.message.completed">["data"];

function assistantEntry({ model, message }: Reply, sequence: number): ConversationEntry | null {
  const parts = message.content
    .filter((part) => part.type !== "text" || /[^\s\0]/.test(part.text))
    .map((part) => {
      // Providers refuse a history with arguments that are not JSON.
      const isWhole =
        part.type !== "tool_call" ||
        (!part.too_deep && part.arguments.trim() !== "" && parseArguments(part.arguments));
      return isWhole ? part : { ...part, arguments: "{}" };
    });
  if (parts.every((part) => part.type === "thinking")) return null;
  return { role: "assistant", model, parts, origin: { sequence, from: "model" } };
}

/** The message that this event adds to the model's next request, if any. */
export function messageForModel({ type, data }: CommittedEvent): string | null {
  switch (type) {
    case "input.message":
      return data.message.content.map((part) => part.text).join("\n");
    case "input.reminder":
      return reminderText(data);
    case "input.correction":
      return correctionText(data.problems);
    case "input.advice":
      return adviceText(data);
    case "input.findings":
      return findingsText(data);
    case "job.ended":
      return data.mailed ? jobEndText(data) : null;
    case "protected.restored":
      return data.mailed ? restoredText(data) : null;
    case "undo.started":
      return data.mailed ? undoText(data) : null;
    case "writes.handled":
      return data.mailed ? `[${data.note}]` : null;
    case "session.configured":
      return data.note === undefined ? null : `[${data.note}]`;
    case "job.recalled":
      return recalledJobText(data);
    default:
      return null;
  }
}

export class ConversationBuilder {
  /** Blank replies count too, though they leave no entry. */
  replies = 0;
  /** Undelivered messages, by the sequence of the event that brought it. */
  readonly #undelivered = new Map<
    number,
    { text: string; messageId: string | null; images: SizedImage[] | undefined }
  >();
  /** The open batch, in the order of its calls, whatever order they finish in. */
  readonly #batch = new Map<string, CallResult | null>();
  readonly #add: (entry: ConversationEntry) => void;
  #taskId: string | null = null;

  /** Each entry goes to `add` once it is final, and is not kept here. */
  constructor(add: (entry: ConversationEntry) => void) {
    this.#add = add;
  }

  see(event: CommittedEvent): void {
    const { type, data, sequence } = event;
    const text = messageForModel(event);
    if (text !== null) {
      const messageId = type === "input.message" ? data.message.id : null;
      this.#undelivered.set(sequence, {
        text,
        messageId,
        images: type === "input.message" ? data.images : undefined,
      });
    }
    switch (type) {
      case "turn.started":
        this.#taskId = data.input_message_id;
        break;
      case "context.measuring":
        this.#deliver(data.delivered);
        break;
      case "output.message.started":
        // Messages come last, as they are what the model must act on.
        if (data.jobs_note)
          this.#add({
            role: "user",
            text: jobsNote(data.running_jobs),
            origin: { sequence, from: "engine" },
          });
        if (data.attempt === 1) this.#deliver(data.delivered);
        break;
      case "output.message.completed":
        this.#addReply(data, sequence);
        break;
      case "tool.completed":
        if (isNested(event)) break;
        this.#addResult(
          {
            callId: data.tool_call_id,
            text: resultText(data),
            isError: data.success === false,
            origin: { sequence, from: data.tool_name, artifact: data.output.artifact },
            ...(data.images && { images: data.images }),
          },
          data.instructions,
        );
        break;
    }
  }

  /** A message that is not in `sequences` is dropped: the model has read it through the jobs tool. */
  #deliver(sequences: readonly number[]): void {
    for (const [sequence, { text, messageId, images }] of this.#undelivered) {
      const from = messageId === null ? "engine" : messageId === this.#taskId ? "task" : "user";
      if (sequences.includes(sequence))
        this.#add({ role: "user", text, origin: { sequence, from }, ...(images && { images }) });
    }
    this.#undelivered.clear();
  }

  #addReply(reply: Reply, sequence: number): void {
    this.replies += 1;
    const entry = assistantEntry(reply, sequence);
    if (entry !== null) this.#add(entry);
    for (const part of reply.message.content) if (part.type === "tool_call") this.#batch.set(part.id, null);
  }

  #addResult(bare: CallResult, offered: readonly FolderInstructions[] = []): void {
    // Calls that run together may each bring the same file.
    const files = offered.filter(
      ({ path }) => ![...this.#batch.values()].some((other) => other?.instructions?.includes(path)),
    );
    const text = [bare.text, ...files.map(instructionsText)].join("\n\n");
    const result = files.length === 0 ? bare : { ...bare, text, instructions: files.map(({ path }) => path) };
    const results = [...this.#batch.set(result.callId, result).values()];
    if (!results.every((settled) => settled !== null)) return;
    this.#add({ role: "results", results });
    this.#batch.clear();
  }
}
