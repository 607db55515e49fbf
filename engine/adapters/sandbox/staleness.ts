// A mount or a Landlock rule holds to the file that was there when the sandbox started. These tell when the host
// has since changed what the sandbox was built on.
import { lstatSync, type Stats } from "node:fs";

function watch(files: readonly string[], fact: keyof Stats): () => boolean {
  const factOf = (file: string): unknown => {
    try {
      return lstatSync(file, { throwIfNoEntry: false })?.[fact];
    } catch {
      return undefined;
    }
  };
  const before = files.map(factOf);
  return () => files.some((file, index) => factOf(file) !== before[index]);
}

/** Gives a test of whether one of the files has since been made, removed or replaced. */
export function watchIdentities(files: readonly string[]): () => boolean {
  return watch(files, "ino");
}

/** Gives a test of whether one has since been written, or for a folder, whether its entries have changed. */
export function watchContents(files: readonly string[]): () => boolean {
  return watch(files, "mtimeMs");
}
