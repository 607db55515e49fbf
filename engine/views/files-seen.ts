// What the conversation knows of files: the hash that it last saw of each, and the artifacts that it names.
import type { Draft } from "immer";
import type { FoldStep } from "./fold.ts";
import { EMPTY_TABLE, getByPath, type PathTable, rowsOf, setByPath } from "./path-table.ts";

const FILE_TOOLS = ["read_file", "write_file", "edit_file"];

/** The details of a call that showed the model a file. */
export interface FileSeen {
  /** The real path, or the path in a mount. */
  file: string;
  /** "sha256:" and 64 hex digits, of the file's bytes. */
  content_hash: string;
}

export interface FilesSeen {
  readonly hashes: PathTable<string>;
  /** Each with the sequence of the event that first named it. */
  readonly artifacts: PathTable<number>;
}

export const NO_FILES_SEEN: FilesSeen = { hashes: EMPTY_TABLE, artifacts: EMPTY_TABLE };

/** Oldest first. */
export function listArtifacts({ artifacts }: FilesSeen): string[] {
  return rowsOf(artifacts)
    .sort(([, one], [, other]) => one - other)
    .map(([file]) => file);
}

function addArtifact({ artifacts }: Draft<FilesSeen>, file: string, sequence: number): void {
  if (getByPath(artifacts, file) === undefined) setByPath<number>(artifacts, file, sequence);
}

export const stepFilesSeen: FoldStep<FilesSeen> = (seen, { type, data, sequence }) => {
  if (type === "verify.completed" && data.log !== undefined) addArtifact(seen, data.log, sequence);
  if (type !== "tool.completed" && type !== "job.ended" && type !== "job.recalled") return;
  const { output, details } = type === "job.recalled" ? data.result : data;
  if (output.artifact !== undefined) addArtifact(seen, output.artifact, sequence);
  if (!FILE_TOOLS.includes(data.tool_name) || details === undefined) return;
  const { file, content_hash } = JSON.parse(details) as Partial<FileSeen>;
  if (file !== undefined && content_hash !== undefined) setByPath<string>(seen.hashes, file, content_hash);
};
