// Copies each file to the base, and from there to the working copy, so that the two agree.
import { execFile } from "node:child_process";
import fs from "node:fs";
import { copyFile } from "node:fs/promises";
import { promisify } from "node:util";
import { codeOf } from "../../errors.ts";
import { ownPath } from "../../process/own-path.ts";
import { isGone } from "../disk.ts";
import { onDisk, toText } from "../snapshot.ts";
import { type HeldFolder, hold, openToRead, pathOfOpen, within } from "./held-folder.ts";
import type { Listing } from "./listing.ts";
import { FOLDER_STAMP, stampOf } from "./manifest.ts";
import { failureAt, folderOf, nameOf } from "./names.ts";
import { inParallel, type Pause } from "./pace.ts";

const { COPYFILE_EXCL, COPYFILE_FICLONE_FORCE } = fs.constants;
const FILES_A_BATCH = 32;
const CANNOT_CLONE = ["ENOTSUP", "EXDEV", "ENOSYS", "ENOTTY"];

export interface Roots {
  source: string;
  base: string;
  work: string;
}

/** The files of a batch are in one folder. */
function batchesOf(files: string[]): { folder: string; files: string[] }[] {
  const batches: { folder: string; files: string[] }[] = [];
  for (const file of files) {
    const [last, folder] = [batches.at(-1), folderOf(file)];
    if (last?.folder === folder && last.files.length < FILES_A_BATCH) last.files.push(file);
    else batches.push({ folder, files: [file] });
  }
  return batches;
}

export class Copier {
  readonly stamps = new Map<string, string>();
  readonly made = { files: 0, uncloned: 0 };
  readonly #roots: Roots;
  readonly #pause: Pause;
  /** The source's devices, and "base", from which a clone was refused. */
  readonly #notCloning = new Set<number | "base">();

  constructor(roots: Roots, pause: Pause) {
    this.#roots = roots;
    this.#pause = pause;
  }

  async copy({ files, folders }: Listing): Promise<void> {
    for (const folder of folders.toReversed()) {
      await this.#pause();
      this.#makeFolder(folder);
    }
    const databases = new Set(
      files.flatMap((file) => (file.endsWith("-shm") ? [file, file.slice(0, -4)] : [])),
    );
    await inParallel(batchesOf(files), async (batch) => {
      await within(hold(this.#roots.source, batch.folder), async (from) => {
        for (const file of batch.files) {
          await this.#pause();
          await this.#copyEntry(from, file, databases.has(file)).catch((error) => {
            throw failureAt(file, error);
          });
        }
      });
    });
  }

  #makeFolder(folder: string): void {
    const { source, base, work } = this.#roots;
    const stats = statsOf(source + folder);
    fs.mkdirSync(onDisk(base + folder), 0o700);
    fs.mkdirSync(onDisk(work + folder), 0o700);
    if (stats?.isDirectory()) fs.chmodSync(onDisk(work + folder), (stats.mode & 0o777) | 0o700);
    this.stamps.set(folder, FOLDER_STAMP);
  }

  /** Whether it was cloned. */
  async #duplicate(from: string, to: string, device: number | "base"): Promise<boolean> {
    if (!this.#notCloning.has(device)) {
      try {
        await copyFile(onDisk(from), onDisk(to), COPYFILE_EXCL | COPYFILE_FICLONE_FORCE);
        return true;
      } catch (error) {
        if (CANNOT_CLONE.includes(codeOf(error) ?? "")) this.#notCloning.add(device);
      }
    }
    await copyFile(onDisk(from), onDisk(to), COPYFILE_EXCL);
    return false;
  }

  async #toBase(place: string, file: string): Promise<"cloned" | "copied" | "gone"> {
    const descriptor = unlessGone(() => openToRead(place));
    if (descriptor === undefined) return "gone";
    try {
      const stats = fs.fstatSync(descriptor);
      if (!stats.isFile()) return "gone";
      const isClone = await this.#duplicate(
        pathOfOpen(descriptor, place),
        this.#roots.base + file,
        stats.dev,
      );
      return isClone ? "cloned" : "copied";
    } finally {
      fs.closeSync(descriptor);
    }
  }

  /** Closing a file drops this process's locks on it, and a program that uses the library may hold SQLite's. */
  async #databaseToBase(file: string): Promise<"copied" | "gone"> {
    const [from, to] = [this.#roots.source + file, this.#roots.base + file];
    try {
      await promisify(execFile)("cp", ["-RPp", toText(from), toText(to)], { env: { PATH: ownPath() } });
    } catch (error) {
      if (statsOf(from) === undefined) return "gone";
      throw error;
    }
    if (!statsOf(to)?.isFile()) throw new Error("it was replaced while it was being copied");
    return "copied";
  }

  async #copyEntry(from: HeldFolder, file: string, isDatabase: boolean): Promise<void> {
    const [place, base, work] = [from.at(nameOf(file)), this.#roots.base + file, this.#roots.work + file];
    const stats = statsOf(place);
    if (stats?.isSymbolicLink()) {
      const target = unlessGone(() => fs.readlinkSync(onDisk(place), "buffer"));
      if (target === undefined) return;
      for (const link of [base, work]) fs.symlinkSync(target, onDisk(link));
    } else {
      if (!stats?.isFile()) return;
      const first = await (isDatabase ? this.#databaseToBase(file) : this.#toBase(place, file));
      if (first === "gone") return;
      // The copy has another owner, whose rights a set-user-ID bit would give away.
      if (stats.mode & 0o7000) fs.chmodSync(onDisk(base), stats.mode & 0o777);
      const isClone = await this.#duplicate(base, work, "base");
      if (first === "copied" || !isClone) this.made.uncloned++;
    }
    this.made.files++;
    this.stamps.set(file, stampOf(fs.lstatSync(onDisk(work))));
  }
}

/** The parent may remove or replace an entry at any moment. */
function unlessGone<Result>(look: () => Result): Result | undefined {
  try {
    return look();
  } catch (error) {
    if (isGone(error) || codeOf(error) === "ELOOP" || codeOf(error) === "EINVAL") return undefined;
    throw error;
  }
}

function statsOf(place: string): fs.Stats | undefined {
  return unlessGone(() => fs.lstatSync(onDisk(place)));
}
