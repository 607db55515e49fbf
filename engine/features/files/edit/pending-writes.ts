// Records of the writes in progress, kept in the session's folder, so that the next owner can clean up after a crash.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { badInput, codeOf, messageOf } from "../../../base/errors.ts";
import { makePrivateFolder } from "../../../base/home.ts";
import { writeInPlace } from "./in-place.ts";

const TEMPORARY_NAME = /^\.lawful-[0-9a-f]{16}\.tmp$/;

/** A record is this as one line of JSON. For a write in place, the old and the new content follow. */
const Header = z.union([
  z.object({ temporary: z.string() }),
  z.object({ target: z.string(), oldBytes: z.int(), newBytes: z.int() }),
]);
type Header = z.infer<typeof Header>;

function parseHeader(line: Buffer): Header | undefined {
  try {
    return Header.parse(JSON.parse(line.toString()));
  } catch {
    // The crash came while the record was written, and so before the write began.
    return undefined;
  }
}

/** Whether `now` can be the result of an interrupted in-place write. Otherwise someone changed the file since. */
function isPartialWrite(now: Buffer, before: Buffer, after: Buffer): boolean {
  if (now.length < before.length || now.equals(before) || now.equals(after)) return false;
  return now.every((byte, at) => byte === before[at] || byte === after[at]);
}

function undo(record: Buffer): void {
  const end = record.indexOf("\n");
  const header = parseHeader(record.subarray(0, Math.max(end, 0)));
  if (header === undefined) return;
  if ("temporary" in header) {
    if (TEMPORARY_NAME.test(path.basename(header.temporary))) fs.unlinkSync(header.temporary);
    return;
  }
  const contents = record.subarray(end + 1);
  if (contents.length !== header.oldBytes + header.newBytes || !fs.lstatSync(header.target).isFile()) return;
  const [before, after] = [contents.subarray(0, header.oldBytes), contents.subarray(header.oldBytes)];
  if (isPartialWrite(fs.readFileSync(header.target), before, after)) writeInPlace(header.target, before);
}

export class PendingWrites {
  readonly #folder: string;

  constructor(sessionFolder: string) {
    this.#folder = path.join(sessionFolder, "writes");
  }

  /** Returns the function that removes the record. */
  #record(header: Header, contents: Buffer[]): () => void {
    makePrivateFolder(this.#folder);
    const file = path.join(this.#folder, randomUUID());
    const remove = (): void => fs.rmSync(file, { force: true });
    const bytes = Buffer.concat([Buffer.from(`${JSON.stringify(header)}\n`), ...contents]);
    try {
      // Only a backup is worth a sync.
      fs.writeFileSync(file, bytes, { mode: 0o600, flush: contents.length > 0 });
    } catch (error) {
      remove();
      throw error;
    }
    return remove;
  }

  recordTemporary(temporary: string): () => void {
    return this.#record({ temporary }, []);
  }

  recordInPlace(target: string, after: Buffer): () => void {
    const before = fs.readFileSync(target);
    return this.#record({ target, oldBytes: before.length, newBytes: after.length }, [before, after]);
  }

  /** Removes temporary files, and restores half-written ones. Only the session's owner may call it. */
  recover(): void {
    for (const name of fs.existsSync(this.#folder) ? fs.readdirSync(this.#folder) : []) {
      const file = path.join(this.#folder, name);
      try {
        undo(fs.readFileSync(file));
      } catch (error) {
        if (codeOf(error) !== "ENOENT" && codeOf(error) !== "ENOTDIR")
          throw badInput(
            `cannot undo a write that a crash interrupted (${messageOf(error)}); remove the cause, or delete ${file} to leave things as they are`,
          );
      }
      fs.rmSync(file, { force: true });
    }
  }
}
