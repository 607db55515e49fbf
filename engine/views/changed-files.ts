// What one turn has changed, folded from its readings of the tree.
import type { Change } from "../../model/changes.ts";
import type { Happening, HappeningOf } from "../journal/record.ts";
import type { FileChange } from "../tools/files.ts";

export interface ChangedFile {
  path: string;
  change: Change;
}

const FILE_WRITERS = ["write_file", "edit_file"];
const READERS = [
  "read_file",
  "grep_files",
  "glob_files",
  "list_directory",
  "web_fetch",
  "query_history",
  "check_budget",
  "jobs",
];

export function changesIn({ paths, changes }: HappeningOf<"tree.read">["data"]): ChangedFile[] {
  return (JSON.parse(paths) as string[]).flatMap((path, index) => {
    const change = changes[index];
    return change ? [{ path, change }] : [];
  });
}

export class ChangedFiles {
  /** Whether a reading was partial, or something that may write has run unseen by one. */
  isPartial = false;
  #read: ChangedFile[] = [];
  /** What the file tools say that they did. */
  readonly #written = new Map<string, FileChange>();
  /** The paths for which their word stands in, because no reading has looked since. */
  readonly #unchecked = new Set<string>();
  /** A turn that began under rules which took no readings may have written before its first. */
  #beforeReadings = new Set<FileChange>();
  #hasBlindStart = false;
  #hasReading = false;

  /** For a reading, which looks at these even where its walk does not go. */
  get written(): FileChange[] {
    return [...this.#written.values()];
  }

  see(happening: Happening): void {
    const { type, data } = happening;
    switch (type) {
      case "session.configured":
        this.#hasBlindStart ||= this.isPartial && !this.#hasReading;
        break;
      case "tree.read":
        this.#hasReading = true;
        if (data.stage === "before") {
          this.#beforeReadings = new Set(this.written);
          break;
        }
        [this.#read, this.isPartial] = [changesIn(data), data.partial || this.#hasBlindStart];
        if (!data.partial) this.#unchecked.clear();
        for (const path of JSON.parse(data.paths) as string[]) this.#unchecked.delete(path);
        break;
      case "tool.started":
        this.isPartial ||= ![...FILE_WRITERS, ...READERS].includes(data.tool_call.name);
        break;
      case "session.rewound":
      case "session.forked":
      case "job.ended":
        this.isPartial = true;
        break;
      case "tool.completed":
        this.isPartial ||= data.status === "interrupted";
        if (FILE_WRITERS.includes(data.tool_name) && data.details !== undefined)
          this.#note(JSON.parse(data.details));
        break;
      case "turn.completed":
        this.isPartial ||= data.abandoned_jobs.length > 0;
        break;
    }
  }

  /** A file that was added stays added, however often it is then edited. */
  #note({ path, change, memory_id }: FileChange & { memory_id?: string }): void {
    if (memory_id !== undefined) return;
    if (!this.#written.has(path)) this.#written.set(path, { path, change });
    this.#unchecked.add(path);
  }

  list(): ChangedFile[] {
    const read = new Set(this.#read.map(({ path }) => path));
    const unread = this.written.filter(
      (file) => !read.has(file.path) && (this.#unchecked.has(file.path) || this.#beforeReadings.has(file)),
    );
    return [...this.#read, ...unread];
  }
}
