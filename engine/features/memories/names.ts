// Validates the names of memories and the paths of their files.
import { badInput } from "../../base/errors.ts";
import { idFor } from "../../base/ids.ts";
import type { MemoryDraft } from "../../core/memory-store.ts";

const MAX_PATH_BYTES = 1024;
const MAX_NAME_BYTES = 255;
const MAX_DEPTH = 32;

export type MemoryScope = "shared" | "agent" | "user";

/** An agent's or a user's store has a reserved name, such as "user:NAME". */
export function memoryScopeOf(name: string): MemoryScope {
  return (["agent", "user"] as const).find((scope) => name.startsWith(`${scope}:`)) ?? "shared";
}

/** Reserved, or a caller could create a memory that receives a user's writes. */
export const SUBJECT_ID_PREFIX = "mem_5b1ec75e";

/** Its id follows from its name, so it can be mounted before it is stored. */
export function subjectStore(name: string): MemoryDraft {
  return {
    id: SUBJECT_ID_PREFIX + idFor("mem", name).slice(SUBJECT_ID_PREFIX.length),
    name,
    description: null,
  };
}

export function checkedMemoryName(name: unknown): string {
  const fits = typeof name === "string" && /^(?!mem_|\.\.?$|\s)[^\p{C}/]{1,128}(?<!\s)$/u.test(name);
  if (fits && memoryScopeOf(name) === "shared") return name;
  throw badInput(
    'a memory\'s name has 1 to 128 printable characters, no "/" and no space at either end, and does not start with "mem_", "agent:" or "user:"',
  );
}

/** In the form "/notes/a.md". The memory itself is "/". */
export function checkedMemoryPath(given: unknown): string {
  if (typeof given !== "string") throw badInput("a path in a memory must be a string");
  const names = given.split("/").filter((name) => name !== "" && name !== ".");
  const path = `/${names.join("/")}`;
  if (names.includes("..") || /[\p{Cc}\p{Cs}]/u.test(path))
    throw badInput('a path in a memory cannot hold ".." or a control character; choose another');
  const hasLongName = names.some((name) => Buffer.byteLength(name) > MAX_NAME_BYTES);
  if (Buffer.byteLength(path) > MAX_PATH_BYTES || hasLongName || names.length > MAX_DEPTH) {
    throw badInput(
      `a path in a memory has at most ${MAX_PATH_BYTES} bytes, in ${MAX_DEPTH} names of at most ${MAX_NAME_BYTES}; shorten it`,
    );
  }
  return path;
}

/** A folder is within itself. */
export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith("/") ? folder : `${folder}/`);
}
