// The files that a step changed, each before and after, from the checkpoints. So a command has diffs too.
import { isUtf8 } from "node:buffer";
import path from "node:path";
import type { ToolCallContent, ToolCallLocation } from "@agentclientprotocol/sdk";
import { type Entry, fileChangeOf } from "../../adapters/checkpoints/tree.ts";
import { toText } from "../../adapters/disk/snapshot.ts";
import { LawfulError } from "../../base/errors.ts";
import { holdsLogins } from "../../base/secrets/env-files.ts";
import type { Secrets } from "../../base/secrets/secrets.ts";
import { changesOf, homeObjects, type Objects } from "../../session/changes/objects.ts";
import { isBinary } from "../../views/changes/line-diff.ts";
import { plainContent } from "./calls.ts";

/** Of one step. The protocol carries whole files, not hunks. */
const MAX_FILES = 50;
const MAX_TEXT_BYTES = 2 * 1024 * 1024;

export interface Step {
  from: string;
  to: string;
  sequence: number;
  cwd: string;
}

export interface Diffs {
  content: ToolCallContent[];
  locations: ToolCallLocation[];
}

/** Null where there is no file, and undefined for what cannot be shown as text in `room` bytes. */
function bytesOf(objects: Objects, side: Entry | null, room: number): Buffer | null | undefined {
  if (side === null || side.kind === "folder") return null;
  if (side.kind === "link" || !side.stored || !objects.has(side.hash)) return undefined;
  const bytes = objects.read(side.hash);
  return bytes.length > room || isBinary(bytes) || !isUtf8(bytes) ? undefined : bytes;
}

function diffsIn(objects: Objects, step: Step, secrets: Secrets): Diffs {
  const changes = changesOf(objects, step).filter((change) => fileChangeOf(change) !== null);
  const [diffs, notes]: [Diffs, string[]] = [{ content: [], locations: [] }, []];
  let room = MAX_TEXT_BYTES;
  for (const change of changes.slice(0, MAX_FILES)) {
    const name = secrets.hide(toText(change.path));
    const file = path.join(step.cwd, name);
    const [old, now] = [change.before, change.after].map((side) => bytesOf(objects, side, room / 2));
    if (now !== null) diffs.locations.push({ path: file });
    if (old === undefined || now === undefined) {
      notes.push(`${fileChangeOf(change)} ${name} (not text, or too large to show)`);
      continue;
    }
    if (now === null) notes.push(`deleted ${name}`);
    room -= (old?.length ?? 0) + (now?.length ?? 0);
    // An earlier version of a .env file holds secrets that are no longer on disk.
    for (const bytes of holdsLogins(path.basename(name)) ? [old, now] : [])
      if (bytes !== null) secrets.addFile(path.basename(name), bytes);
    const [oldText, newText] = [old, now].map((bytes) => bytes && secrets.hide(bytes.toString()));
    diffs.content.push({ type: "diff", path: file, oldText: oldText ?? null, newText: newText ?? "" });
  }
  if (changes.length > MAX_FILES) notes.push(`and ${changes.length - MAX_FILES} more; see "lawful diff"`);
  diffs.content.push(...plainContent(notes.join("\n")));
  return diffs;
}

export async function readDiffs(home: string, step: Step, secrets: Secrets): Promise<Diffs> {
  try {
    const objects = await homeObjects(home);
    try {
      return diffsIn(objects, step, secrets);
    } finally {
      objects.close();
    }
  } catch (error) {
    if (!(error instanceof LawfulError)) throw error;
    return { content: plainContent(`No diff: ${error.message}`), locations: [] };
  }
}
