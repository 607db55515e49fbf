// Copies each file to the base and to the working copy from one reading of it, so that the two agree.
// It is synchronous, and runs in a thread of its own.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { isGone } from "../../../adapters/disk/disk.ts";
import { onDisk, toText } from "../../../adapters/disk/snapshot.ts";
import { ownPath } from "../../../adapters/process/own-path.ts";
import { codeOf } from "../../../base/errors.ts";
import { hold, openToRead, pathOfOpen, within } from "./held-folder.ts";
import { stampOf } from "./manifest.ts";
import { failureAt, folderOf, nameOf } from "./names.ts";

const { COPYFILE_EXCL, COPYFILE_FICLONE_FORCE } = fs.constants;
const CANNOT_CLONE = ["ENOTSUP", "EXDEV", "ENOSYS", "ENOTTY"];
const SMALL_BYTES = 256 * 1024;

export interface CopyJob {
  source: string;
  base: string;
  work: string;
  /** The files of SQLite databases that may be open. */
  databases: Set<string>;
}

export interface Copied {
  stamps: [string, string][];
  uncloned: number;
}

type Way = "cloned" | "copied" | "linked" | "skipped";

/** The parent may remove or replace an entry at any moment. */
export function unlessGone<Result>(look: () => Result): Result | undefined {
  try {
    return look();
  } catch (error) {
    if (isGone(error) || codeOf(error) === "ELOOP" || codeOf(error) === "EINVAL") return undefined;
    throw error;
  }
}

function writeNew(place: string, content: Buffer, mode: number): void {
  const descriptor = fs.openSync(onDisk(place), "wx", mode);
  try {
    fs.writeFileSync(descriptor, content);
    // The umask may have taken bits away.
    if ((fs.fstatSync(descriptor).mode & 0o777) !== mode) fs.fchmodSync(descriptor, mode);
  } finally {
    fs.closeSync(descriptor);
  }
}

export class Copier {
  readonly #job: CopyJob;
  /** The source's devices, and "base", from which a clone was refused. */
  readonly #notCloning = new Set<number | "base">();
  readonly #buffer = Buffer.allocUnsafe(SMALL_BYTES + 1);

  constructor(job: CopyJob) {
    this.#job = job;
  }

  async copy(files: string[]): Promise<Copied> {
    const copied: Copied = { stamps: [], uncloned: 0 };
    for (const folder of new Set(files.map(folderOf))) {
      await within(hold(this.#job.source, folder), (from) => {
        for (const file of files.filter((each) => folderOf(each) === folder)) {
          try {
            const way = this.#copyEntry(from.at(nameOf(file)), file);
            if (way === "copied") copied.uncloned++;
            if (way !== "skipped")
              copied.stamps.push([file, stampOf(fs.lstatSync(onDisk(this.#job.work + file)))]);
          } catch (error) {
            throw failureAt(file, error);
          }
        }
      });
    }
    return copied;
  }

  #copyEntry(place: string, file: string): Way {
    const stats = unlessGone(() => fs.lstatSync(onDisk(place)));
    if (stats?.isSymbolicLink()) return this.#copyLink(place, file);
    if (!stats?.isFile()) return "skipped";
    if (this.#job.databases.has(file)) return this.#copyDatabase(file);

    const descriptor = unlessGone(() => openToRead(place));
    if (descriptor === undefined) return "skipped";
    try {
      return this.#copyOpen(descriptor, place, file);
    } finally {
      fs.closeSync(descriptor);
    }
  }

  #copyLink(place: string, file: string): Way {
    const target = unlessGone(() => fs.readlinkSync(onDisk(place), "buffer"));
    if (target === undefined) return "skipped";
    for (const root of [this.#job.base, this.#job.work]) fs.symlinkSync(target, onDisk(root + file));
    return "linked";
  }

  #copyOpen(descriptor: number, place: string, file: string): Way {
    const { base, work } = this.#job;
    const stats = fs.fstatSync(descriptor);
    if (!stats.isFile()) return "skipped";

    const isPlain = stats.size <= SMALL_BYTES && this.#notCloning.has("base");
    if (isPlain && fs.readSync(descriptor, this.#buffer, 0, stats.size + 1, 0) === stats.size) {
      for (const root of [base, work])
        writeNew(root + file, this.#buffer.subarray(0, stats.size), stats.mode & 0o777);
      return "copied";
    }
    const toBase = this.#duplicate(pathOfOpen(descriptor, place), base + file, stats.dev);
    return this.#baseToWork(file) === "cloned" ? toBase : "copied";
  }

  /** Closing a file drops this process's locks on it, and a program that uses the library may hold SQLite's. */
  #copyDatabase(file: string): Way {
    const [from, to] = [this.#job.source + file, this.#job.base + file];
    try {
      execFileSync("cp", ["-RPp", toText(from), toText(to)], { env: { PATH: ownPath() }, stdio: "pipe" });
    } catch (error) {
      if (!fs.existsSync(onDisk(from))) return "skipped";
      throw error;
    }
    if (!fs.lstatSync(onDisk(to)).isFile()) throw new Error("it was replaced while it was being copied");
    this.#baseToWork(file);
    return "copied";
  }

  #baseToWork(file: string): Way {
    const base = this.#job.base + file;
    const { mode } = fs.lstatSync(onDisk(base));
    // The copy may have another owner, whose rights a set-user-ID bit would give away.
    if (mode & 0o7000) fs.chmodSync(onDisk(base), mode & 0o777);
    return this.#duplicate(base, this.#job.work + file, "base");
  }

  #duplicate(from: string, to: string, device: number | "base"): Way {
    if (!this.#notCloning.has(device)) {
      try {
        fs.copyFileSync(onDisk(from), onDisk(to), COPYFILE_EXCL | COPYFILE_FICLONE_FORCE);
        return "cloned";
      } catch (error) {
        if (CANNOT_CLONE.includes(codeOf(error) ?? "")) this.#notCloning.add(device);
      }
    }
    fs.copyFileSync(onDisk(from), onDisk(to), COPYFILE_EXCL);
    return "copied";
  }
}
