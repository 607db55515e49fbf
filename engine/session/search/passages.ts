// The texts of a journal that a search looks at.
import type { Passage } from "../../adapters/sqlite/search-index.ts";
import type { CommittedEvent } from "../../core/record.ts";
import { changesIn } from "../../views/changed-files.ts";

/** A longer text is searched only at its start and its end. */
const MAX_PASSAGE_LENGTH = 1_000_000;

type Found = Pick<Passage, "kind" | "text">;

/** The arguments' values as the tool got them, since JSON's escapes would hide a quote or a line break. */
function callText(name: string, json: string): string {
  const values: string[] = [];
  try {
    JSON.parse(json, (_, value: unknown) => {
      if (typeof value !== "object") values.push(String(value));
      return value;
    });
    return `${name} ${values.join("\n")}`;
  } catch {
    return `${name} ${json}`;
  }
}

function bounded(text: string): string {
  const half = MAX_PASSAGE_LENGTH / 2;
  const kept = text.length <= MAX_PASSAGE_LENGTH ? text : `${text.slice(0, half)}\n${text.slice(-half)}`;
  // SQLite's tokenizer stops at a NUL.
  return kept.replaceAll("\0", " ").toWellFormed();
}

/** Takes the events of one session, in order. */
export class PassageReader {
  /** The paths that a call of this turn was seen to change. The turn's own list then adds only the rest. */
  readonly #changed = new Set<string>();

  read(event: CommittedEvent): Passage[] {
    return this.#textsOf(event)
      .filter(({ text }) => text !== "")
      .map(({ kind, text }, part) => ({ sequence: event.sequence, part, kind, text: bounded(text) }));
  }

  #changes(paths: string[]): Found[] {
    for (const path of paths) this.#changed.add(path);
    return paths.map((text) => ({ kind: "change", text }));
  }

  #textsOf({ type, data }: CommittedEvent): Found[] {
    switch (type) {
      case "turn.started":
        this.#changed.clear();
        return [];
      case "input.message":
        return data.message.content.map((part) => ({
          kind: "message",
          text: part.type === "text" ? part.text : "",
        }));
      case "output.message.completed":
        return data.message.content.map((part) =>
          part.type === "tool_call"
            ? { kind: "call", text: callText(part.name, part.arguments) }
            : { kind: "reply", text: part.type === "text" ? part.text : "" },
        );
      case "tool.started":
        // No reply holds a cell's own calls.
        return data.parent_call_id === undefined
          ? []
          : [{ kind: "call", text: callText(data.tool_call.name, data.tool_call.arguments) }];
      case "job.started":
        return data.owner === "user"
          ? [{ kind: "call", text: callText(data.tool_name, data.arguments) }]
          : [];
      case "tool.completed":
      case "job.ended":
        return [{ kind: "result", text: [data.text, data.error].filter(Boolean).join("\n") }];
      case "files.changed":
        return this.#changes(data.changes.map(({ path }) => path));
      case "tree.read":
        return this.#changes(changesIn(data).flatMap(({ path }) => (this.#changed.has(path) ? [] : path)));
      default:
        return [];
    }
  }
}
