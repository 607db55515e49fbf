// A session's directory as a client reaches it. Every path is one that the client gave.
import { constants, type Stats } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { badInput, codeOf, messageOf } from "../../../base/errors.ts";
import { saveFile } from "../../../features/files/edit/save.ts";
import { Problem } from "../problem.ts";
import { clientPathOf, pathSegments, WorkspaceBounds } from "./bounds.ts";
import type { GrepRequest } from "./content.ts";
import { linesMatching, withSearchSlot } from "./grep.ts";
import { listUnder, type WorkspaceEntry, type WorkspaceListing } from "./listing.ts";

/** File system errors as HTTP problems, which must reveal no path on the host. */
const FAILURES: Record<string, [status: number, code: string, words: string]> = {
  ENOENT: [404, "not_found", "does not exist"],
  EEXIST: [409, "exists", "is taken, or has a file in the place of a folder; choose another path"],
  ENOTDIR: [409, "not_a_directory", "has a file in the place of a folder; choose another path"],
  ENOTEMPTY: [409, "not_empty", "is a folder with something in it; add recursive=true"],
  EINVAL: [400, "bad_input", "cannot be used so, as a folder cannot move into itself; choose another path"],
  EXDEV: [400, "bad_input", "cannot move to another file system; copy it"],
  ELOOP: [400, "bad_input", "leads through a loop of links; remove one of them"],
  ENAMETOOLONG: [400, "bad_input", "has a name that is too long; shorten it"],
  EACCES: [403, "forbidden", "is closed to the server's user; change its mode"],
  EPERM: [403, "forbidden", "is closed to the server's user; change its owner"],
  EROFS: [403, "forbidden", "is on a read-only file system"],
  ENOSPC: [507, "disk_full", "does not fit on the disk; make room"],
};

async function withFileErrors<Result>(path: string, act: () => Promise<Result>): Promise<Result> {
  try {
    return await act();
  } catch (error) {
    const failure = FAILURES[codeOf(error) ?? ""];
    if (failure === undefined) throw error;
    const [status, code, words] = failure;
    throw new Problem(status, code, `${path} ${words}`);
  }
}

const MAX_FILE_BYTES = 16 * 1024 * 1024;
const [OWNER_WRITES, ANYONE_WRITES] = [0o200, 0o222];

export interface LineMatch {
  path: string;
  line_number: number;
  line: string;
}

export function isReadOnly({ mode }: Stats): boolean {
  return (mode & OWNER_WRITES) === 0;
}

function checkSize(given: string, bytes: number): void {
  if (bytes > MAX_FILE_BYTES)
    throw new Problem(413, "too_large", `${given} is over 16 MiB; reach it with a command in the session`);
}

function checkFile(given: string, stats: Stats): void {
  if (!stats.isFile()) throw badInput(`${given} is not a regular file; name one that is`);
}

export class WorkspaceFiles {
  readonly #bounds: WorkspaceBounds;

  constructor(directory: string, home: string) {
    this.#bounds = new WorkspaceBounds(directory, home);
  }

  #at<Result>(given: string, act: (real: string) => Promise<Result>): Promise<Result> {
    return withFileErrors(given, async () => act(this.#bounds.target(pathSegments(given))));
  }

  /** Checks that nothing is at the path, not even a dangling link, and creates its parent folders. */
  #prepareNewPath(given: string): Promise<string> {
    return this.#at(given, async (real) => {
      if (await fs.lstat(this.#bounds.entry(pathSegments(given))).catch(() => null))
        throw new Problem(409, "exists", `${given} exists; choose another path, or replace it with PUT`);
      await fs.mkdir(path.dirname(real), { recursive: true });
      return real;
    });
  }

  stat(given: string): Promise<WorkspaceEntry> {
    return this.#at(given, async (real) => {
      const stats = await fs.stat(real);
      if (!stats.isDirectory()) checkFile(given, stats);
      return { path: clientPathOf(pathSegments(given)), stats };
    });
  }

  list(given: string, isRecursive: boolean): Promise<WorkspaceListing> {
    return withFileErrors(given, () => listUnder(this.#bounds, pathSegments(given), isRecursive));
  }

  read(given: string): Promise<Buffer> {
    return this.#at(given, async (real) => {
      checkFile(given, await fs.stat(real));
      // A pipe or a link may have taken the file's place since.
      const handle = await fs.open(real, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
      try {
        const stats = await handle.stat();
        checkFile(given, stats);
        checkSize(given, stats.size);
        const { buffer, bytesRead } = await handle.read(Buffer.alloc(stats.size), 0, stats.size, 0);
        return buffer.subarray(0, bytesRead);
      } finally {
        await handle.close();
      }
    });
  }

  /** It makes the folders above, and rejects with 409 if something is there. */
  async create(given: string, bytes: Buffer, readOnly = false): Promise<void> {
    checkSize(given, bytes.length);
    const real = await this.#prepareNewPath(given);
    await withFileErrors(given, () =>
      fs.writeFile(real, bytes, { flag: "wx", mode: readOnly ? 0o444 : 0o666 }),
    );
  }

  async createFolder(given: string): Promise<void> {
    const real = await this.#prepareNewPath(given);
    await withFileErrors(given, () => fs.mkdir(real));
  }

  /** Creates or replaces a file. What is left undefined stays as it is. */
  put(given: string, bytes: Buffer | undefined, readOnly?: boolean): Promise<void> {
    return this.#at(given, async (real) => {
      const before = await fs.stat(real).catch(() => null);
      if (before === null) return this.create(given, bytes ?? Buffer.alloc(0), readOnly);
      checkFile(given, before);
      checkSize(given, bytes?.length ?? 0);
      if (bytes !== undefined && isReadOnly(before) && readOnly !== false)
        throw new Problem(403, "read_only", `${given} is read-only; send is_readonly: false to change it`);
      if (readOnly === false) await fs.chmod(real, before.mode | OWNER_WRITES);
      if (bytes !== undefined) {
        await saveFile(given, { real, stats: await fs.stat(real) }, bytes).catch((error) => {
          throw new Problem(409, "not_written", messageOf(error));
        });
      }
      if (readOnly) await fs.chmod(real, before.mode & ~ANYONE_WRITES);
    });
  }

  /** A link is removed, and not its target. False if nothing was there. */
  remove(given: string, isRecursive: boolean): Promise<boolean> {
    return withFileErrors(given, async () => {
      const entry = this.#bounds.entry(pathSegments(given));
      const stats = await fs.lstat(entry).catch(() => null);
      if (stats === null) return false;
      await (stats.isDirectory() && !isRecursive ? fs.rmdir(entry) : fs.rm(entry, { recursive: true }));
      return true;
    });
  }

  async move(from: string, to: string): Promise<void> {
    await this.stat(from);
    const entry = this.#bounds.entry(pathSegments(from));
    if ((await fs.lstat(entry)).isSymbolicLink())
      throw badInput(`${from} is a link, which may lead elsewhere once it has moved; copy it`);
    const target = await this.#prepareNewPath(to);
    await withFileErrors(from, () => fs.rename(entry, target));
  }

  async copy(from: string, to: string): Promise<void> {
    const [bytes, { stats }] = [await this.read(from), await this.stat(from)];
    const real = await this.#prepareNewPath(to);
    await withFileErrors(to, () => fs.writeFile(real, bytes, { flag: "wx", mode: stats.mode & 0o777 }));
  }

  async grep(
    search: GrepRequest,
    signal: AbortSignal,
  ): Promise<{ matches: LineMatch[]; truncated: boolean }> {
    const { root, home } = this.#bounds;
    const closed = home.startsWith(path.join(root, "/")) ? path.relative(root, home) : undefined;
    const path_pattern = search.path_pattern?.replace(/^\/workspace(?=\/)/, "");
    const { items, truncated } = await withSearchSlot(() =>
      linesMatching({ folder: root, closed, signal }, { ...search, path_pattern }),
    );
    const matches = items
      .filter(({ name }) => this.#bounds.allows(path.join(root, name)))
      .map(({ name, line, text }) => ({
        path: clientPathOf(name.split("/")),
        line_number: line,
        line: text,
      }));
    return { matches, truncated };
  }
}
