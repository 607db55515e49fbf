// Replaces or removes an entry without losing a write that comes at the same moment. Node has no call for this.
import fs from "node:fs";
import os from "node:os";
import { getSystemErrorName } from "node:util";
import { codeOf } from "../../base/errors.ts";
import { openToRead } from "./folder-handle.ts";
import { toRawPath } from "./snapshot.ts";

// Linux's values on x86, Arm and RISC-V.
const AT_FDCWD = -100;
const [RENAME_NOREPLACE, RENAME_EXCHANGE] = [1, 2];
const [F_SETSIG, F_SETLEASE, F_RDLCK] = [10, 1024, 0];

/** The errors of a file system that lacks these flags, such as NFS. */
const UNSUPPORTED = ["EINVAL", "ENOSYS", "ENOTSUP"];

export function lstatIfExists(fullPath: string): fs.Stats | undefined {
  return fs.lstatSync(toRawPath(fullPath), { throwIfNoEntry: false });
}

interface SystemCalls {
  /** False if the file system does not know the flag. */
  rename(from: string, to: string, flag: number): boolean;
  isOpenForWriting(file: string): boolean;
}

async function linuxCalls(): Promise<SystemCalls> {
  const { default: koffi } = await import("koffi");
  const libc = koffi.load(null);
  const renameat2 = libc.func("int renameat2(int, const void *, int, const void *, unsigned int)");
  const fcntl = libc.func("int fcntl(int, int, int)");
  return {
    rename(from, to, flag) {
      if (renameat2(AT_FDCWD, toRawPath(`${from}\0`), AT_FDCWD, toRawPath(`${to}\0`), flag) === 0)
        return true;
      const errno = -koffi.errno();
      const code = getSystemErrorName(errno);
      if (UNSUPPORTED.includes(code)) return false;
      throw Object.assign(new Error(`${code}: renameat2`), { code, errno });
    },
    // The kernel grants a read lease only while no process has the file open for writing.
    isOpenForWriting(file) {
      const descriptor = openToRead(file);
      try {
        // A lease that is broken sends SIGIO by default, which would end this process. SIGURG is ignored.
        fcntl(descriptor, F_SETSIG, os.constants.signals.SIGURG);
        return fcntl(descriptor, F_SETLEASE, F_RDLCK) !== 0 && koffi.errno() === os.constants.errno.EAGAIN;
      } finally {
        fs.closeSync(descriptor);
      }
    },
  };
}

const NO_CALLS: SystemCalls = { rename: () => false, isOpenForWriting: () => false };

/**
 * `replace` and `remove` take the stats that were last `seen`. If the entry has changed since, they keep it
 * and return false.
 */
export class Swapper {
  readonly #calls: SystemCalls;

  constructor(calls: SystemCalls) {
    this.#calls = calls;
  }

  /** Throws EEXIST if something has appeared at `target`. */
  create(staged: string, target: string): void {
    if (!this.#calls.rename(staged, target, RENAME_NOREPLACE))
      fs.renameSync(toRawPath(staged), toRawPath(target));
  }

  /** Whatever it leaves at `staged` may be removed. */
  replace(staged: string, target: string, seen: fs.Stats): boolean {
    if (seen.isFile() && this.#calls.isOpenForWriting(target)) return false;
    const ours = fs.lstatSync(toRawPath(staged));
    if (!this.#calls.rename(staged, target, RENAME_EXCHANGE)) {
      fs.renameSync(toRawPath(staged), toRawPath(target));
      return true;
    }
    if (this.#isUntouched(staged, seen)) return true;
    try {
      this.#calls.rename(staged, target, RENAME_EXCHANGE);
    } catch (error) {
      if (codeOf(error) !== "ENOENT") rescue(staged, target);
      // Someone has since deleted the path, and the deletion is kept.
      return false;
    }
    if (!this.#isUntouched(staged, ours)) rescue(staged, target);
    return false;
  }

  /** Nothing may be at `staged`, and whatever it leaves there may be removed. */
  remove(staged: string, target: string, seen: fs.Stats): boolean {
    if (seen.isFile() && this.#calls.isOpenForWriting(target)) return false;
    fs.renameSync(toRawPath(target), toRawPath(staged));
    if (this.#isUntouched(staged, seen)) return true;
    try {
      this.create(staged, target);
    } catch {
      rescue(staged, target);
    }
    return false;
  }

  /** Checks an entry that was just moved out of other writers' reach. The move itself changed its ctime. */
  #isUntouched(moved: string, seen: fs.Stats): boolean {
    try {
      if (lstatIfExists(moved)?.isFile() && this.#calls.isOpenForWriting(moved)) return false;
      const now = lstatIfExists(moved);
      return (["ino", "mode", "size", "mtimeMs"] as const).every((field) => now?.[field] === seen[field]);
    } catch {
      return false;
    }
  }
}

/** Someone wrote twice within one swap, to two different files. Both stay, and the error says where. */
function rescue(staged: string, target: string): never {
  const name = `lawful-rescued-${fs.lstatSync(toRawPath(staged)).ino}`;
  fs.renameSync(toRawPath(staged), toRawPath(target.replace(/[^/]*$/, name)));
  throw new Error(`it was written meanwhile, and a second version is beside it as ${name}`);
}

let swapper: Promise<Swapper> | undefined;

/** Without Linux's system calls it uses a plain rename, guarded only by the check just before. */
export function loadSwapper(): Promise<Swapper> {
  swapper ??= (
    process.platform === "linux" ? linuxCalls().catch(() => NO_CALLS) : Promise.resolve(NO_CALLS)
  ).then((calls) => new Swapper(calls));
  return swapper;
}
