// The mounts of an open session: reads come from mirrors, and writes go through its journal.

import { hash } from "node:crypto";
import path from "node:path";
import { mountVerdict } from "../../../model/permissions/mount.ts";
import type { FileAccess } from "../../../model/permissions/path.ts";
import { workOf } from "../../../model/session/lookup.ts";
import type { MemoryMount } from "../../../model/session/schema/memories.ts";
import { joinedAsWritten, resolveRealPath } from "../../base/real-path.ts";
import type { Loop } from "../../core/loop.ts";
import { MemoryRefused, type MemoryRow, type MemoryStore } from "../../core/memory-store.ts";
import type { Observation } from "../../core/observation.ts";
import { Refusal } from "../../core/tool.ts";
import type { MountedPath, MountTable } from "../files/mounts.ts";
import { ensureSubjectStore } from "./memories.ts";
import { MemoryMirror } from "./mirror.ts";
import { checkedMemoryPath, isWithin, memoryScopeOf } from "./names.ts";

interface MountDeps {
  mounts: readonly MemoryMount[];
  cwd: string;
  /** The session's private folder in the engine's home. */
  folder: string;
  memories: MemoryStore;
  submit: Loop["submit"];
  now(): Date;
}

interface MountPoint {
  mount: MemoryMount;
  /** Its absolute path, from the session's directory as given and with symlinks resolved. */
  paths: [named: string, real: string];
  folder: string;
  mirror?: MemoryMirror;
}

export class SessionMounts implements MountTable {
  readonly #deps: MountDeps;
  readonly #points: MountPoint[];

  constructor(deps: MountDeps) {
    const directory = resolveRealPath(deps.cwd);
    this.#deps = deps;
    this.#points = deps.mounts.map((mount, index) => ({
      mount,
      paths: [path.resolve(deps.cwd, mount.path), path.resolve(directory, mount.path)],
      // The suffix keeps one folder's path from being a prefix of another's.
      folder: path.join(deps.folder, "mounts", `${index}.files`),
    }));
  }

  /** The path as written and with symlinks resolved, since a symlink may lead into a mount. */
  #absolutePaths(name: string): string[] {
    const { cwd } = this.#deps;
    try {
      return [path.resolve(cwd, name), resolveRealPath(joinedAsWritten(cwd, name))];
    } catch {
      return [path.resolve(cwd, name)];
    }
  }

  #find(absolute: string): { point: MountPoint; innerPath: string } | undefined {
    for (const point of this.#points) {
      const mountPath = point.paths.find((each) => isWithin(each, absolute));
      if (mountPath !== undefined) return { point, innerPath: absolute.slice(mountPath.length) };
    }
    return undefined;
  }

  holds(absolute: string): boolean {
    return this.#find(absolute) !== undefined;
  }

  below(name: string): string[] {
    const folders = this.#absolutePaths(name);
    return this.#points.flatMap(({ paths }) => {
      const relativePaths = folders.flatMap((folder) =>
        paths
          .filter((mountPath) => isWithin(folder, mountPath))
          .map((mountPath) => path.relative(folder, mountPath)),
      );
      return relativePaths[0] || [];
    });
  }

  withMountPaths(message: string): string {
    return this.#points.reduce((text, { folder, paths }) => text.replaceAll(folder, () => paths[0]), message);
  }

  /** Null for the store of a subject that nobody has written to yet. */
  async #memoryAt({ mount, paths }: MountPoint): Promise<MemoryRow | null> {
    const memory = await this.#deps.memories.get(mount.memory);
    const isOpen = memory === null ? memoryScopeOf(mount.name) !== "shared" : memory.status === "active";
    if (isOpen) return memory;
    const status = memory === null ? "deleted" : "archived";
    throw new Error(`The memory at ${paths[0]} has been ${status}. Continue without it, and tell the user.`);
  }

  async reach(access: FileAccess, name: string): Promise<MountedPath | null> {
    const [found] = this.#absolutePaths(name).flatMap((absolute) => this.#find(absolute) ?? []);
    if (found === undefined) return null;
    const { point } = found;
    const { mount, paths, folder } = point;
    if (mountVerdict(access, mount.access) !== "allowed") {
      const message = `${name} is in a memory that is mounted read-only, at ${paths[0]}. Nothing was written. Write elsewhere.`;
      throw new Refusal(message, { rule: "mount", access, granted: mount.access });
    }
    const given = checkedMemoryPath(found.innerPath);
    const memory = await this.#memoryAt(point);
    point.mirror ??= new MemoryMirror(folder, this.#deps.memories);
    const innerPath = await point.mirror.refresh(memory, given);
    return {
      memoryId: mount.memory,
      real: path.resolve(folder, `.${innerPath}`),
      path: path.resolve(paths[1], `.${innerPath}`),
      root: { real: folder, shown: mount.path },
      write: (...change) => this.#write(point, innerPath, ...change),
    };
  }

  async #write(
    point: MountPoint,
    innerPath: string,
    ...[content, replaces, { callId, signal }]: Parameters<MountedPath["write"]>
  ): Promise<boolean> {
    const { memories, submit, now } = this.#deps;
    const { memory: memoryId, name } = point.mount;
    if (memoryScopeOf(name) !== "shared") await ensureSubjectStore(memories, name, now());
    const facts = { memory_id: memoryId, sha256: hash("sha256", content), bytes: content.length };
    const observe: Observation = (put) =>
      signal.aborted
        ? null
        : { type: "remember", work: workOf(callId), write: { ...facts, path: put(innerPath) } };
    const write = { memoryId, path: innerPath, content, replaces: replaces?.replace("sha256:", "") ?? null };
    try {
      const events = await submit(observe, null, write);
      if (events.some(({ type }) => type === "memory.written")) return true;
      throw new Error("Nothing was written, as the call had been stopped.");
    } catch (error) {
      if (!(error instanceof MemoryRefused)) throw error;
      if (error.reason === "stale") return false;
      await this.#memoryAt(point);
      throw new Error(`Nothing was written: in the memory at ${point.paths[0]}, ${error.message}.`);
    }
  }

  /** A mirror that cannot be removed now is emptied at its next use, or deleted with its session. */
  async close(): Promise<void> {
    await Promise.allSettled(this.#points.map(({ mirror }) => mirror?.remove()));
  }
}
