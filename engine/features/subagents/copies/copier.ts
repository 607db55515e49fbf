// Reads each file once and writes it to both the base and the working copy, so that the two are identical. It
// is synchronous, and runs in a worker thread.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { isMissingFileError } from "../../../adapters/disk/disk.ts";
import { descriptorPath, openFolder, openToRead, withFolder } from "../../../adapters/disk/folder-handle.ts";
import { toRawPath, toText } from "../../../adapters/disk/snapshot.ts";
import { systemFirstPath } from "../../../adapters/process/system-path.ts";
import { codeOf } from "../../../base/errors.ts";
import { stampOf } from "./manifest.ts";
import { entryName, errorAtPath, folderOf } from "./paths.ts";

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

export interface CopiedBatch {
  stamps: [string, string][];
  uncloned: number;
}

type CopyMethod = "cloned" | "copied" | "linked" | "skipped";

/** The parent may remove or replace an entry at any moment. */
export function unlessGone<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (isMissingFileError(error) || codeOf(error) === "ELOOP" || codeOf(error) === "EINVAL")
      return undefined;
    throw error;
  }
}

function writeNew(fullPath: string, content: Buffer, mode: number): void {
  const descriptor = fs.openSync(toRawPath(fullPath), "wx", mode);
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
  /** The source devices on which cloning failed. "base" stands for cloning from the base to the working copy. */
  readonly #cannotClone = new Set<number | "base">();
  readonly #buffer = Buffer.allocUnsafe(SMALL_BYTES + 1);

  constructor(job: CopyJob) {
    this.#job = job;
  }

  async copy(files: string[]): Promise<CopiedBatch> {
    const copied: CopiedBatch = { stamps: [], uncloned: 0 };
    for (const folder of new Set(files.map(folderOf))) {
      await withFolder(openFolder(this.#job.source, folder), (from) => {
        for (const file of files.filter((each) => folderOf(each) === folder)) {
          try {
            const method = this.#copyEntry(from.at(entryName(file)), file);
            if (method === "copied") copied.uncloned++;
            if (method !== "skipped")
              copied.stamps.push([file, stampOf(fs.lstatSync(toRawPath(this.#job.work + file)))]);
          } catch (error) {
            throw errorAtPath(file, error);
          }
        }
      });
    }
    return copied;
  }

  #copyEntry(fullPath: string, file: string): CopyMethod {
    const stats = unlessGone(() => fs.lstatSync(toRawPath(fullPath)));
    if (stats?.isSymbolicLink()) return this.#copyLink(fullPath, file);
    if (!stats?.isFile()) return "skipped";
    if (this.#job.databases.has(file)) return this.#copyDatabase(file);

    const descriptor = unlessGone(() => openToRead(fullPath));
    if (descriptor === undefined) return "skipped";
    try {
      return this.#copyOpen(descriptor, fullPath, file);
    } finally {
      fs.closeSync(descriptor);
    }
  }

  #copyLink(fullPath: string, file: string): CopyMethod {
    const target = unlessGone(() => fs.readlinkSync(toRawPath(fullPath), "buffer"));
    if (target === undefined) return "skipped";
    for (const root of [this.#job.base, this.#job.work]) fs.symlinkSync(target, toRawPath(root + file));
    return "linked";
  }

  #copyOpen(descriptor: number, fullPath: string, file: string): CopyMethod {
    const { base, work } = this.#job;
    const stats = fs.fstatSync(descriptor);
    if (!stats.isFile()) return "skipped";

    const isPlain = stats.size <= SMALL_BYTES && this.#cannotClone.has("base");
    if (isPlain && fs.readSync(descriptor, this.#buffer, 0, stats.size + 1, 0) === stats.size) {
      for (const root of [base, work])
        writeNew(root + file, this.#buffer.subarray(0, stats.size), stats.mode & 0o777);
      return "copied";
    }
    const toBase = this.#duplicate(descriptorPath(descriptor, fullPath), base + file, stats.dev);
    return this.#baseToWork(file) === "cloned" ? toBase : "copied";
  }

  /** Closing a file drops this process's locks on it, and a program that uses the library may hold SQLite's. */
  #copyDatabase(file: string): CopyMethod {
    const [from, to] = [this.#job.source + file, this.#job.base + file];
    try {
      execFileSync("cp", ["-RPp", toText(from), toText(to)], {
        env: { PATH: systemFirstPath() },
        stdio: "pipe",
      });
    } catch (error) {
      if (!fs.existsSync(toRawPath(from))) return "skipped";
      throw error;
    }
    if (!fs.lstatSync(toRawPath(to)).isFile()) throw new Error("it was replaced while it was being copied");
    this.#baseToWork(file);
    return "copied";
  }

  #baseToWork(file: string): CopyMethod {
    const base = this.#job.base + file;
    const { mode } = fs.lstatSync(toRawPath(base));
    // The copy may have another owner, whose rights a set-user-ID bit would give away.
    if (mode & 0o7000) fs.chmodSync(toRawPath(base), mode & 0o777);
    return this.#duplicate(base, this.#job.work + file, "base");
  }

  #duplicate(from: string, to: string, device: number | "base"): CopyMethod {
    if (!this.#cannotClone.has(device)) {
      try {
        fs.copyFileSync(toRawPath(from), toRawPath(to), COPYFILE_EXCL | COPYFILE_FICLONE_FORCE);
        return "cloned";
      } catch (error) {
        if (CANNOT_CLONE.includes(codeOf(error) ?? "")) this.#cannotClone.add(device);
      }
    }
    fs.copyFileSync(toRawPath(from), toRawPath(to), COPYFILE_EXCL);
    return "copied";
  }
}
