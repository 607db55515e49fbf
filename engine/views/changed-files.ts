// What one turn has changed, folded from its readings of the tree.
import type { Change } from "../../model/workspace/changes.ts";
import type { CommittedEvent, CommittedEventOf } from "../core/record.ts";

export interface ChangedFile {
  path: string;
  change: Change;
}

const FILE_WRITERS = ["write_file", "edit_file"];

export function changesIn({ paths, changes }: CommittedEventOf<"tree.read">["data"]): ChangedFile[] {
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
  /** The digest of the turn's first reading. The rules take it before any call whose traits let it write. */
  #first: string | null = null;
  /** The jobs of calls that ran before it, and so only read. */
  readonly #readOnlyJobs = new Set<string>();

  /** Null unless a reading has seen every change so far. */
  get soFar(): ChangesSoFar | null {
    if (this.#first === null || this.isPartial) return null;
    return { against: this.#first, paths: this.list().map(({ path }) => path) };
  }

  /** For a reading, which looks at these even where its walk does not go. */
  get written(): FileChange[] {
    return [...this.#written.values()];
  }

  see(event: CommittedEvent): void {
    const { type, data } = event;
    switch (type) {
      case "tree.read":
        if (data.stage === "before") {
          this.#first = data.digest;
          break;
        }
        [this.#read, this.isPartial] = [changesIn(data), data.partial];
        if (!data.partial) this.#unchecked.clear();
        for (const path of JSON.parse(data.paths) as string[]) this.#unchecked.delete(path);
        break;
      // After a crash, a turn that was stopping ends without the reading that the rules otherwise take.
      case "errand.abandoned":
        if (data.kind !== "verify") this.#mayHaveMissedWrites();
        break;
      case "child.interrupted":
        this.#mayHaveMissedWrites();
        break;
      case "output.message.discarded":
        if (data.cause === "interrupted") this.#mayHaveMissedWrites();
        break;
      case "session.rewound":
      case "session.forked":
        this.isPartial = true;
        break;
      case "job.ended":
        this.isPartial ||= !this.#readOnlyJobs.delete(data.job_id);
        break;
      case "tool.completed":
        if (data.status === "interrupted") this.#mayHaveMissedWrites();
        if (data.status === "detached" && data.job_id && this.#first === null)
          this.#readOnlyJobs.add(data.job_id);
        if (FILE_WRITERS.includes(data.tool_name) && data.details !== undefined)
          this.#note(JSON.parse(data.details));
        break;
      case "turn.completed":
      case "turn.failed":
      case "turn.limited":
      case "turn.cancelled":
        this.isPartial ||= data.abandoned_jobs.some(({ job_id }) => !this.#readOnlyJobs.has(job_id));
        break;
    }
  }

  #mayHaveMissedWrites(): void {
    this.isPartial ||= this.#first !== null;
  }

  /** A file that was added stays added, however often it is then edited. */
  #note({ path, change, memory_id }: FileChange & { memory_id?: string }): void {
    if (memory_id !== undefined) return;
    if (!this.#written.has(path)) this.#written.set(path, { path, change });
    this.#unchecked.add(path);
  }

  list(): ChangedFile[] {
    const read = new Set(this.#read.map(({ path }) => path));
    const unread = this.written.filter((file) => !read.has(file.path) && this.#unchecked.has(file.path));
    return [...this.#read, ...unread];
  }
}

export interface FileChange {
  path: string;
  change: "added" | "modified";
}

/** What a turn has changed since its first reading, whose digest is `against`. */
export interface ChangesSoFar {
  against: string;
  paths: string[];
}
