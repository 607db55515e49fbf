// What the conversation knows of files: the hash that it last saw of each, and the artifacts that it names.
import type { CommittedEvent } from "../core/record.ts";

const FILE_TOOLS = ["read_file", "write_file", "edit_file"];

export class FilesSeen {
  readonly hashes = new Map<string, string>();
  readonly artifacts = new Set<string>();

  see({ type, data }: CommittedEvent): void {
    if (type === "verify.completed" && data.log !== undefined) this.artifacts.add(data.log);
    if (type !== "tool.completed" && type !== "job.ended" && type !== "job.recalled") return;
    const result = type === "job.recalled" ? data.result : data;
    if (result.output.artifact !== undefined) this.artifacts.add(result.output.artifact);
    if (!FILE_TOOLS.includes(data.tool_name) || result.details === undefined) return;
    const { file, content_hash } = JSON.parse(result.details) as Partial<FileSeen>;
    if (file !== undefined && content_hash !== undefined) this.hashes.set(file, content_hash);
  }
}

/** The details of a call that showed the model a file, from which the hashes last seen are folded. */
export interface FileSeen {
  /** The real path, or the path in a mount. */
  file: string;
  /** "sha256:" and 64 hex digits, of the file's bytes. */
  content_hash: string;
}
