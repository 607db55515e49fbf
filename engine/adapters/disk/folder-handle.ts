// Opens a folder without following symlinks, and keeps it open while its entries are used.
import { closeSync, constants, existsSync, fsync, mkdirSync, openSync } from "node:fs";
import { promisify } from "node:util";
import { codeOf } from "../../base/errors.ts";
import { toRawPath } from "./snapshot.ts";

const { O_RDONLY, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK } = constants;

/**
 * Node has no openat, but on Linux /proc/self/fd does the same. Elsewhere a path is resolved from the root
 * again.
 */
const BY_DESCRIPTOR = existsSync("/proc/self/fd");

/** A path to the open file, which stays valid even if a symlink has since replaced it or a folder above it. */
export function descriptorPath(descriptor: number, fullPath: string): string {
  return BY_DESCRIPTOR ? `/proc/self/fd/${descriptor}` : fullPath;
}

/** Follows no link at the end, and does not wait for a FIFO. */
export function openToRead(fullPath: string): number {
  return openSync(toRawPath(fullPath), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
}

export async function syncToDisk(fullPath: string): Promise<void> {
  const descriptor = openToRead(fullPath);
  try {
    await promisify(fsync)(descriptor);
  } catch (error) {
    // Some file systems cannot sync a folder.
    if (codeOf(error) !== "EINVAL" && codeOf(error) !== "ENOTSUP") throw error;
  } finally {
    closeSync(descriptor);
  }
}

export class FolderHandle {
  readonly #descriptor: number;
  readonly #path: string;

  constructor(fullPath: string) {
    this.#descriptor = openSync(toRawPath(fullPath), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    this.#path = descriptorPath(this.#descriptor, fullPath);
  }

  at(name: string): string {
    return `${this.#path}/${name}`;
  }

  close(): void {
    closeSync(this.#descriptor);
  }
}

type Unreachable = "absent" | "blocked";

function openOne(fullPath: string): FolderHandle | Unreachable {
  try {
    return new FolderHandle(fullPath);
  } catch (error) {
    if (codeOf(error) === "ENOENT") return "absent";
    if (codeOf(error) === "ENOTDIR" || codeOf(error) === "ELOOP") return "blocked";
    throw error;
  }
}

/** With `modeOf`, it makes the folders that are missing. */
export function openFolder(
  root: string,
  folder: string,
  modeOf?: (folder: string) => number,
): FolderHandle | Unreachable {
  let outer = new FolderHandle(root.slice(0, -1) || "/");
  let reached = "";
  for (const name of folder.split("/").slice(0, -1)) {
    const above = outer;
    reached += `${name}/`;
    try {
      let inner = openOne(above.at(name));
      if (inner === "absent" && modeOf !== undefined) {
        mkdirSync(toRawPath(above.at(name)), modeOf(reached));
        inner = openOne(above.at(name));
      }
      if (typeof inner === "string") return inner;
      outer = inner;
    } finally {
      above.close();
    }
  }
  return outer;
}

/** Runs `work` and closes the folder. If the folder could not be opened, returns the reason instead. */
export async function withFolder<Result>(
  folder: FolderHandle | Unreachable,
  work: (folder: FolderHandle) => Result | Promise<Result>,
): Promise<Result | Unreachable> {
  if (typeof folder === "string") return folder;
  try {
    return await work(folder);
  } finally {
    folder.close();
  }
}
