// The changes to files, each with the call that made it.
import type { FileChange as ReportedChange } from "../../views/changed-files.ts";
import { listIn } from "../explain/explainer.ts";
import type { CallTable } from "./calls.ts";
import type { FileChange } from "./data.ts";
import { type SeenEvent, unlessMalformed } from "./seen-event.ts";
import type { Tables } from "./string-tables.ts";

const NOTES = {
  noCheckpoints:
    "This journal has no checkpoints. Edits and writes are shown from their calls' arguments. Of what commands changed, it holds only the names.",
  partial: "The directory was not read whole, so more files may have changed.",
  redacted: "This journal is redacted, so it names no file. Export it without --redact to see the changes.",
};

export class ChangeList {
  readonly all: FileChange[] = [];
  readonly notes = new Set<string>();
  readonly #tables: Tables;
  readonly #calls: CallTable;
  /** For each journal, the paths that its current turn has a change of. */
  readonly #listed = new Map<number | undefined, Set<string>>();

  constructor(tables: Tables, calls: CallTable) {
    this.#tables = tables;
    this.#calls = calls;
  }

  #add({ entry, place }: SeenEvent, path: string, change: Omit<FileChange, "path" | "place">): void {
    this.#listed.get(entry.child)?.add(path);
    this.all.push({ path: this.#tables.phrases.put(path), place, ...change });
    this.notes.add(NOTES.noCheckpoints);
  }

  #seeWrite(seen: SeenEvent, tool: string, details: string): void {
    const { path, change } =
      unlessMalformed(() => ({ ...JSON.parse(details) }) as Partial<ReportedChange>) ?? {};
    const [call] = seen.entry.calls ?? [];
    if (typeof path !== "string" || call === undefined) return;
    const isOverwrite = tool === "write_file" && change !== "added";
    this.#add(seen, path, {
      change: change === "added" ? "added" : "modified",
      call,
      patch: this.#calls.calls[call]?.patch,
      ...this.#calls.patchSizeOf(call),
      ...(isOverwrite && {
        note: this.#tables.phrases.put("This is the new content. What it replaced is not here."),
      }),
    });
  }

  see(seen: SeenEvent): void {
    const { context, committed, entry } = seen;
    const { type, data } = context.event;
    if (type === "turn.started") this.#listed.set(entry.child, new Set());
    if (committed?.type === "tool.completed") {
      const { tool_name, details } = committed.data;
      if (details !== undefined && (tool_name === "edit_file" || tool_name === "write_file"))
        this.#seeWrite(seen, tool_name, details);
    }
    if (type !== "tree.read" || data.stage !== "after") return;
    if (data.partial) this.notes.add(NOTES.partial);
    if (committed === null && data.changes.some(Boolean)) this.notes.add(NOTES.redacted);
    const note = this.#tables.phrases.put(
      "The journal has neither its content nor the call that changed it.",
    );
    for (const [index, path] of listIn(context, data.paths).entries()) {
      const change = data.changes[index];
      if (change && !this.#listed.get(entry.child)?.has(path))
        this.#add(seen, path, { change, added: 0, removed: 0, note });
    }
  }
}
