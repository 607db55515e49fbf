// Reads a session's directory, to tell what a turn has changed in it.
import type { Difference } from "../../model/changes.ts";
import type { TreeReading } from "../../model/session/long-run-facts.ts";

export interface TreePlace {
  cwd: string;
  home: string;
  /** The session's private folder, where a first reading is kept. */
  folder: string;
}

export interface TreeSeen {
  reading: TreeReading;
  /** The paths that may differ from the first reading, relative to the directory and sorted. */
  differences: (Difference & { path: string })[];
}

/** A turn's first reading if `against` is null, or else one held against the first of that digest. It never rejects. */
export async function readTree(_place: TreePlace, _against: string | null): Promise<TreeSeen> {
  return { reading: { digest: "0".repeat(64), files: 0, partial: true }, differences: [] };
}
