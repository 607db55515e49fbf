// A folder that was reached without following a link, and is held open while its entries are used.
import { closeSync, constants, existsSync, fsync, mkdirSync, openSync } from "node:fs";
import { promisify } from "node:util";
import { onDisk } from "../../../adapters/disk/snapshot.ts";
import { codeOf } from "../../../base/errors.ts";

const { O_RDONLY, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK } = constants;

/** Node has no openat, but on Linux this does as well. Elsewhere a name is looked up from the root again. */
const BY_DESCRIPTOR = existsSync("/proc/self/fd");

/** A path to what was opened, which holds even if a link has since been put in its place or above it. */
export function pathOfOpen(descriptor: number, place: string): string {
  return BY_DESCRIPTOR ? `/proc/self/fd/${descriptor}` : place;
}

/** Follows no link at the end, and does not wait for a FIFO. */
export function openToRead(place: string): number {
  return openSync(onDisk(place), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
}

export async function makeDurable(place: string): Promise<void> {
  const descriptor = openToRead(place);
  try {
    await promisify(fsync)(descriptor);
  } catch (error) {
    // Some file systems cannot sync a folder.
    if (codeOf(error) !== "EINVAL" && codeOf(error) !== "ENOTSUP") throw error;
  } finally {
    closeSync(descriptor);
  }
}

export class HeldFolder {
  readonly #descriptor: number;
  readonly #place: string;

  constructor(place: string) {
    this.#descriptor = openSync(onDisk(place), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    this.#place = pathOfOpen(this.#descriptor, place);
  }

  at(name: string): string {
    return `${this.#place}/${name}`;
  }

  close(): void {
    closeSync(this.#descriptor);
  }
}

type Unreached = "absent" | "blocked";

function holdOne(place: string): HeldFolder | Unreached {
  try {
    return new HeldFolder(place);
  } catch (error) {
    if (codeOf(error) === "ENOENT") return "absent";
    if (codeOf(error) === "ENOTDIR" || codeOf(error) === "ELOOP") return "blocked";
    throw error;
  }
}

/** With `modeOf`, it makes the folders that are missing. */
export function hold(
  root: string,
  folder: string,
  modeOf?: (folder: string) => number,
): HeldFolder | Unreached {
  let outer = new HeldFolder(root.slice(0, -1) || "/");
  let reached = "";
  for (const name of folder.split("/").slice(0, -1)) {
    const above = outer;
    reached += `${name}/`;
    try {
      let inner = holdOne(above.at(name));
      if (inner === "absent" && modeOf !== undefined) {
        mkdirSync(onDisk(above.at(name)), modeOf(reached));
        inner = holdOne(above.at(name));
      }
      if (typeof inner === "string") return inner;
      outer = inner;
    } finally {
      above.close();
    }
  }
  return outer;
}

/** Does nothing if the folder was not reached. */
export async function within<Result>(
  folder: HeldFolder | Unreached,
  work: (folder: HeldFolder) => Result | Promise<Result>,
): Promise<Result | Unreached> {
  if (typeof folder === "string") return folder;
  try {
    return await work(folder);
  } finally {
    folder.close();
  }
}
