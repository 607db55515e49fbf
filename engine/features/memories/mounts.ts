// The mounts of an open session: reads come from mirrors, and writes go through its journal.
import { hash } from "node:crypto";
import path from "node:path";
import { mountVerdict } from "../../../model/permissions/mount.ts";
import type { FileAccess } from "../../../model/permissions/path.ts";
import { workOf } from "../../../model/session/lookup.ts";
import type { MemoryMount } from "../../../model/session/schema/facts.ts";
import { joinedAsWritten, realPlace } from "../../base/real-path.ts";
import type { Observation } from "../../core/input-texts.ts";
import type { Loop } from "../../core/loop.ts";
import { MemoryRefused, type MemoryRow, type MemoryStore } from "../../core/memory-store.ts";
import { Refusal } from "../../core/tool.ts";
import type { Mounted, Mounts } from "../files/mounts.ts";
import { ensureSubjectStore } from "./memories.ts";
import { Mirror } from "./mirror.ts";
import { checkedPath, isWithin, scopeOf } from "./names.ts";

interface MountParts {
  mounts: readonly MemoryMount[];
  cwd: string;
  /** The session's own, in the home. */
  folder: string;
  memories: MemoryStore;
  submit: Loop["submit"];
  now(): Date;
}

interface Point {
  mount: MemoryMount;
  /** Its absolute path from the session's directory as that is named, and as it really is. */
  places: [named: string, real: string];
  folder: string;
  mirror?: Mirror;
}

export class SessionMounts implements Mounts {
  readonly #parts: MountParts;
  readonly #points: Point[];

  constructor(parts: MountParts) {
    const directory = realPlace(parts.cwd);
    this.#parts = parts;
    this.#points = parts.mounts.map((mount, index) => ({
      mount,
      places: [path.resolve(parts.cwd, mount.path), path.resolve(directory, mount.path)],
      // The ending keeps one folder's path from being the start of another's.
      folder: path.join(parts.folder, "mounts", `${index}.files`),
    }));
  }

  /** As it is written, and with its links followed, since a link may lead into a mount. */
  #readings(name: string): string[] {
    const { cwd } = this.#parts;
    try {
      return [path.resolve(cwd, name), realPlace(joinedAsWritten(cwd, name))];
    } catch {
      return [path.resolve(cwd, name)];
    }
  }

  #find(absolute: string): { point: Point; inner: string } | undefined {
    for (const point of this.#points) {
      const place = point.places.find((each) => isWithin(each, absolute));
      if (place !== undefined) return { point, inner: absolute.slice(place.length) };
    }
    return undefined;
  }

  holds(absolute: string): boolean {
    return this.#find(absolute) !== undefined;
  }

  below(name: string): string[] {
    const folders = this.#readings(name);
    return this.#points.flatMap(({ places }) => {
      const ways = folders.flatMap((folder) =>
        places.filter((place) => isWithin(folder, place)).map((place) => path.relative(folder, place)),
      );
      return ways[0] || [];
    });
  }

  inOwnTerms(message: string): string {
    return this.#points.reduce(
      (text, { folder, places }) => text.replaceAll(folder, () => places[0]),
      message,
    );
  }

  /** Null for the store of a subject that nobody has written to yet. */
  async #memoryAt({ mount, places }: Point): Promise<MemoryRow | null> {
    const memory = await this.#parts.memories.get(mount.memory);
    const isOpen = memory === null ? scopeOf(mount.name) !== "shared" : memory.status === "active";
    if (isOpen) return memory;
    const fate = memory === null ? "deleted" : "archived";
    throw new Error(`The memory at ${places[0]} has been ${fate}. Go on without it, and tell the user.`);
  }

  async reach(access: FileAccess, name: string): Promise<Mounted | null> {
    const [found] = this.#readings(name).flatMap((absolute) => this.#find(absolute) ?? []);
    if (found === undefined) return null;
    const { point } = found;
    const { mount, places, folder } = point;
    if (mountVerdict(access, mount.access) !== "allowed") {
      const message = `${name} is in a memory that is mounted read-only, at ${places[0]}. Nothing was written. Write elsewhere.`;
      throw new Refusal(message, { rule: "mount", access, granted: mount.access });
    }
    const given = checkedPath(found.inner);
    const memory = await this.#memoryAt(point);
    point.mirror ??= new Mirror(folder, this.#parts.memories);
    const inner = await point.mirror.refresh(memory, given);
    return {
      memoryId: mount.memory,
      real: path.resolve(folder, `.${inner}`),
      path: path.resolve(places[1], `.${inner}`),
      root: { real: folder, shown: mount.path },
      write: (...change) => this.#write(point, inner, ...change),
    };
  }

  async #write(
    point: Point,
    inner: string,
    ...[content, replaces, { callId, signal }]: Parameters<Mounted["write"]>
  ): Promise<boolean> {
    const { memories, submit, now } = this.#parts;
    const { memory: memoryId, name } = point.mount;
    if (scopeOf(name) !== "shared") await ensureSubjectStore(memories, name, now());
    const facts = { memory_id: memoryId, sha256: hash("sha256", content), bytes: content.length };
    const observe: Observation = (put) =>
      signal.aborted
        ? null
        : { type: "remember", work: workOf(callId), write: { ...facts, path: put(inner) } };
    const write = { memoryId, path: inner, content, replaces: replaces?.replace("sha256:", "") ?? null };
    try {
      const events = await submit(observe, null, write);
      if (events.some(({ type }) => type === "memory.written")) return true;
      throw new Error("Nothing was written, as the call had been stopped.");
    } catch (error) {
      if (!(error instanceof MemoryRefused)) throw error;
      if (error.reason === "stale") return false;
      await this.#memoryAt(point);
      throw new Error(`Nothing was written: in the memory at ${point.places[0]}, ${error.message}.`);
    }
  }

  /** A mirror that cannot be removed now is emptied at its next use, and goes with its session. */
  async close(): Promise<void> {
    await Promise.allSettled(this.#points.map(({ mirror }) => mirror?.remove()));
  }
}
