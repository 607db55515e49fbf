// File names that look the same and are not. macOS stores accents decomposed, and models type them composed.
import { lstatSync, readdirSync } from "node:fs";
import path from "node:path";
import { joinedAsWritten } from "../../base/real-path.ts";

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

function exists(fullPath: string): boolean {
  try {
    return lstatSync(fullPath, { throwIfNoEntry: false }) !== undefined;
  } catch {
    // The path's own check reports why it cannot be reached.
    return true;
  }
}

/** Replaces each missing segment of `name` with the one entry that differs only in Unicode normalization. */
export function spelledAsOnDisk(cwd: string, name: string): string {
  const spelled: string[] = [];
  for (const part of name.split("/")) {
    const folder = joinedAsWritten(cwd, [...spelled, ""].join("/"));
    const hasOtherForms = part.normalize("NFC") !== part.normalize("NFD");
    const entries = hasOtherForms && !exists(folder + part) ? namesIn(folder) : [];
    const [only, other] = entries.filter((entry) => entry.normalize() === part.normalize());
    spelled.push(only !== undefined && other === undefined ? only : part);
  }
  return spelled.join("/");
}

function folded(name: string): string {
  return name.normalize("NFKC").toLowerCase().replace(/[‘’]/g, "'").replace(/[‐–—]/g, "-").trim();
}

/**
 * A sibling of a missing file whose name differs only in case, or in the kind of space, quote or dash. The
 * result is a JSON string in ASCII.
 */
export function similarName(missing: string): string | undefined {
  const wanted = folded(path.basename(missing));
  const found = namesIn(path.dirname(missing)).find((entry) => folded(entry) === wanted);
  const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return found && JSON.stringify(found).replace(/[^ -~]/g, escaped);
}
