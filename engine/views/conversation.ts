// The conversation that the model sees, folded from events. It only ever grows at its end.
import type { Happening, HappeningOf } from "../journal/record.ts";
import type { CallResult, Entry } from "../providers/types.ts";
import { parseArguments } from "../tools/tool.ts";
import { correctionText, jobEndText, REMINDERS, recalledJobText, resultText } from "./words.ts";

type Reply = HappeningOf<"output.message.completed">["data"];

function assistantEntry({ model, message }: Reply): Entry | null {
  const parts = message.content
    .filter((part) => part.type !== "text" || /[^\s\0]/.test(part.text))
    .map((part) => {
      // Providers refuse a history with arguments that are not JSON.
      const isWhole =
        part.type !== "tool_call" || (part.arguments.trim() !== "" && parseArguments(part.arguments));
      return isWhole ? part : { ...part, arguments: "{}" };
    });
  return parts.every((part) => part.type === "thinking") ? null : { role: "assistant", model, parts };
}

export class Conversation {
  /** Blank replies count too, though they leave no entry. */
  replies = 0;
  /** Undelivered mail, by the sequence of the event that brought it. */
  readonly #mail = new Map<number, string>();
  /** The open batch, in the order of its calls, whatever order they settle in. */
  readonly #batch = new Map<string, CallResult | null>();
  readonly #add: (entry: Entry) => void;

  /** Each entry goes to `add` once it is final, and is not kept here. */
  constructor(add: (entry: Entry) => void) {
    this.#add = add;
  }

  see({ type, data, sequence }: Happening): void {
    switch (type) {
      case "input.message":
        this.#mail.set(sequence, data.message.content.map((part) => part.text).join("\n"));
        break;
      case "input.reminder":
        this.#mail.set(sequence, REMINDERS[data.reason]);
        break;
      case "input.correction":
        this.#mail.set(sequence, correctionText(data.problems));
        break;
      case "job.ended":
        if (data.mailed) this.#mail.set(sequence, jobEndText(data));
        break;
      case "job.recalled":
        this.#mail.set(sequence, recalledJobText(data));
        break;
      case "output.message.started":
        if (data.attempt === 1) this.#deliver(data.delivered);
        break;
      case "output.message.completed":
        this.#addReply(data);
        break;
      case "tool.completed":
        this.#addResult({
          callId: data.tool_call_id,
          text: resultText(data),
          isError: !data.success,
          ...(data.images && { images: data.images }),
        });
        break;
    }
  }

  /** Mail that is not delivered has been taken with the jobs tool. */
  #deliver(sequences: readonly number[]): void {
    for (const [sequence, text] of this.#mail) {
      if (sequences.includes(sequence)) this.#add({ role: "user", text });
    }
    this.#mail.clear();
  }

  #addReply(reply: Reply): void {
    this.replies += 1;
    const entry = assistantEntry(reply);
    if (entry !== null) this.#add(entry);
    for (const part of reply.message.content) if (part.type === "tool_call") this.#batch.set(part.id, null);
  }

  #addResult(result: CallResult): void {
    const results = [...this.#batch.set(result.callId, result).values()];
    if (!results.every((settled) => settled !== null)) return;
    this.#add({ role: "results", results });
    this.#batch.clear();
  }
}
