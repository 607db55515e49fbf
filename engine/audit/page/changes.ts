// The changes to files, each with the call that made it. The diffs come from checkpoints, and where there are none,
// from the arguments of edits and writes.
import type { DataOf } from "../../../model/session/schema/events.ts";
import { messageOf } from "../../base/errors.ts";
import type { FileChange as ReportedChange } from "../../views/changed-files.ts";
import { sanitizeForTerminal } from "../../views/terminal.ts";
import { grouped } from "../explain/amounts.ts";
import { listIn } from "../explain/explainer.ts";
import type { CallTable } from "./calls.ts";
import type { CheckpointReader, RecordedChange } from "./checkpoints.ts";
import type { FileChange } from "./data.ts";
import { type SeenEvent, unlessMalformed } from "./seen-event.ts";
import type { Tables } from "./string-tables.ts";

const MAX_CHANGES = 20_000;
const MAX_CANDIDATES = 8;
const FILE_TOOLS = ["edit_file", "write_file"];

const FROM_ARGUMENTS =
  "Edits and writes are shown from their calls' arguments, and of other changes there are only the names.";

const NOTES = {
  noCheckpoints: `This run took no checkpoints. ${FROM_ARGUMENTS}`,
  notHere: `The checkpoints are not here. ${FROM_ARGUMENTS} For all the diffs, make the report in the run's own home, or from "lawful export --changes".`,
  failed: "A checkpoint failed or was cut by a crash, so some changes may be missing, or be listed late.",
  partial: "The directory was not read whole, so more files may have changed.",
  redacted: "This journal is redacted, so it names no file. Export it without --redact to see the changes.",
  tooMany: `Not every change is listed: the page holds ${grouped(MAX_CHANGES)}, and an event names at most 1,000. "lawful diff" prints them all.`,
};

const AUTHORS: Record<DataOf<"files.changed">["by"], string> = {
  call: "By a call",
  job: "By a job",
  tests: "By the tests",
  undo: "By an undo",
  outside: "From outside the session",
  overlap: "Made while calls overlapped, so its author is not known",
};

type Attribution = Pick<FileChange, "call" | "by" | "candidates" | "isAside">;

export class ChangeList {
  readonly all: FileChange[] = [];
  readonly notes = new Set<string>();
  readonly #tables: Tables;
  readonly #calls: CallTable;
  #open: (() => Promise<CheckpointReader> | null) | null;
  #checkpoints: CheckpointReader | null = null;
  /** For each journal, the paths that its current turn has a change of. */
  readonly #listed = new Map<number | undefined, Set<string>>();
  /** The latest change of each path, by the copy of the directory that it is in. */
  readonly #latest = new Map<
    string,
    { result: string | undefined; change: FileChange; child: number | undefined }
  >();

  constructor(tables: Tables, calls: CallTable, open: () => Promise<CheckpointReader> | null) {
    this.#tables = tables;
    this.#calls = calls;
    this.#open = open;
  }

  /** Opens the checkpoints, the first time. A run that took none does not pay for it. */
  async prepare(): Promise<void> {
    const open = this.#open;
    this.#open = null;
    try {
      this.#checkpoints ??= (await open?.()) ?? null;
    } catch (error) {
      this.#noteUnreadable(error);
    }
  }

  close(): void {
    this.#checkpoints?.close();
  }

  #noteUnreadable(error: unknown): void {
    this.notes.add(sanitizeForTerminal(`The checkpoints could not be read: ${messageOf(error)}.`));
  }

  #add(
    { entry, place }: SeenEvent,
    copy: string | null,
    recorded: RecordedChange,
    author: Attribution,
  ): FileChange | null {
    const { phrases, texts } = this.#tables;
    const { path, result, patch, note, ...counts } = recorded;
    this.#listed.get(entry.child)?.add(path);
    // Sessions that share a directory each record the others' changes. The one that knows the call says most.
    const key = `${copy} ${path}`;
    const latest = this.#latest.get(key);
    const isRepeat = result !== undefined && latest?.result === result && latest.child !== entry.child;
    const call = this.#calls.calls[author.call ?? -1];
    if (isRepeat && (call === undefined || call.childId !== undefined) && !latest.change.isAside) return null;

    const change: FileChange = {
      ...{ path: phrases.put(path), place, ...counts, ...author },
      ...(copy !== null && { isAside: true }),
      ...(patch !== undefined && { patch: texts.putPatch(patch) }),
      ...(note !== undefined && { note: phrases.put(note) }),
    };
    const replaced = isRepeat && latest.change.call === undefined ? this.all.lastIndexOf(latest.change) : -1;
    if (replaced >= 0) this.all.splice(replaced, 1);
    this.#latest.set(key, { result, change, child: entry.child });
    this.all.push(change);
    return change;
  }

  #isFull(): boolean {
    if (this.all.length >= MAX_CHANGES) this.notes.add(NOTES.tooMany);
    return this.all.length >= MAX_CHANGES;
  }

  #authorOf({ entry }: SeenEvent, { by, candidates = [], late }: DataOf<"files.changed">): Attribution {
    const [call] = entry.calls ?? [];
    if (call !== undefined && !late) return { call };
    const known = candidates.slice(0, MAX_CANDIDATES).flatMap((id) => this.#calls.find(id) ?? []);
    return {
      by: this.#tables.phrases.put(
        call === undefined ? AUTHORS[by] : "or from outside, as its checkpoint came late",
      ),
      ...(call !== undefined && { call }),
      ...(known.length > 0 && { candidates: known }),
      ...(by === "outside" && { isAside: true }),
    };
  }

  /** Without its checkpoints, an event gives the names. A file tool's own result then gives its change. */
  #namesIn({ context, entry }: SeenEvent, data: DataOf<"files.changed">): RecordedChange[] {
    this.notes.add(NOTES.notHere);
    if (data.unlisted) this.notes.add(NOTES.tooMany);
    const isByFileTool = this.#calls.calls[entry.calls?.[0] ?? -1]?.patch !== undefined;
    if (isByFileTool && data.changes.length === 1) return [];
    const note = "Its content is not here.";
    return data.changes.map(({ path, change }) => ({
      path: context.text(path) ?? "",
      change,
      added: 0,
      removed: 0,
      note,
    }));
  }

  #seeCheckpointed(seen: SeenEvent, copy: string | null, data: DataOf<"files.changed">): void {
    const author = this.#authorOf(seen, data);
    try {
      for (const change of this.#checkpoints?.changesIn(data, seen.context.sequence) ??
        this.#namesIn(seen, data)) {
        if (this.#isFull()) return;
        this.#add(seen, copy, change, author);
      }
    } catch (error) {
      this.#noteUnreadable(error);
    }
  }

  #seeWrite(seen: SeenEvent, copy: string | null, tool: string, details: string): void {
    const { config, checkpoint } = seen.context.state;
    if (config?.checkpoints && this.#checkpoints?.has(checkpoint?.digest)) return;
    const reported = unlessMalformed(() => ({ ...JSON.parse(details) }) as Partial<ReportedChange>);
    const [call] = seen.entry.calls ?? [];
    if (typeof reported?.path !== "string" || call === undefined || this.#isFull()) return;

    this.notes.add(config?.checkpoints ? NOTES.notHere : NOTES.noCheckpoints);
    const change = reported.change === "added" ? "added" : "modified";
    const isOverwrite = tool === "write_file" && change === "modified";
    const note = isOverwrite ? "This is the new content. What it replaced is not here." : undefined;
    const added = this.#add(
      seen,
      copy,
      { path: reported.path, change, note, ...this.#calls.patchSizeOf(call) },
      { call },
    );
    if (added !== null) added.patch = this.#calls.calls[call]?.patch;
  }

  /** Without checkpoints, only a comparison at the end of the turn names what commands changed. */
  #seeSnapshot(seen: SeenEvent, copy: string | null, data: DataOf<"tree.read">): void {
    if (data.partial) this.notes.add(NOTES.partial);
    if (data.stage !== "after" || seen.context.state.config?.checkpoints) return;
    const by = this.#tables.phrases.put("Found at the end of the turn");
    const note = "The journal has neither its content nor the call that changed it.";
    for (const [index, path] of listIn(seen.context, data.paths).entries()) {
      const change = data.changes[index];
      if (!change || this.#listed.get(seen.entry.child)?.has(path) || this.#isFull()) continue;
      this.notes.add(NOTES.noCheckpoints);
      this.#add(seen, copy, { path, change, added: 0, removed: 0, note }, { by });
    }
  }

  /** `copy` names the subagent whose copy of the directory this journal works in, if any. */
  see(seen: SeenEvent, copy: string | null): void {
    const { context, committed, entry } = seen;
    const { type, data } = context.event;
    if (committed === null) {
      if (type === "files.changed" || type === "tree.read") this.notes.add(NOTES.redacted);
      return;
    }
    if (type === "turn.started") this.#listed.set(entry.child, new Set());
    if (type === "checkpoint.failed" || type === "checkpoint.missed") this.notes.add(NOTES.failed);
    if (type === "files.changed") this.#seeCheckpointed(seen, copy, data);
    if (type === "tree.read") this.#seeSnapshot(seen, copy, data);
    if (committed.type !== "tool.completed") return;
    const { tool_name, details } = committed.data;
    if (details !== undefined && FILE_TOOLS.includes(tool_name))
      this.#seeWrite(seen, copy, tool_name, details);
  }
}
