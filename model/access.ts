// Where a session may run, and who may read what it stores.
import * as z from "zod";

/** What the engine found at the directory that a session names. */
export const CwdFound = z.enum(["unnamed", "missing", "not_directory", "directory"]);
export type CwdFound = z.infer<typeof CwdFound>;

export type CwdVerdict = "open" | "needs_name" | "gone" | "not_directory";

/** No verdict names another directory: nothing is ever substituted. */
export function cwdVerdict(found: CwdFound): CwdVerdict {
  switch (found) {
    case "unnamed":
      return "needs_name";
    case "missing":
      return "gone";
    case "not_directory":
      return "not_directory";
    case "directory":
      return "open";
  }
}

export const Created = z.enum(["file", "directory"]);
export type Created = z.infer<typeof Created>;

/** The mode that the engine's own files and folders have from their creation. */
export function privateMode(created: Created): number {
  return created === "directory" ? 0o700 : 0o600;
}
