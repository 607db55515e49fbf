// The listings and contents behind a session's changes, wherever they are: in the home's checkpoint store, in an
// export, or in the folder where an import put them.
import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { CheckpointStore } from "../../adapters/checkpoints/store.ts";
import {
  decodeListing,
  differences,
  type Listing,
  type TreeChange,
} from "../../adapters/checkpoints/tree.ts";
import { ExportFile } from "../../adapters/export/export-file.ts";
import { exportedObjectsIn, type PackedObject, unpack } from "../../adapters/export/objects.ts";
import { badInput, LawfulError, messageOf } from "../../base/errors.ts";
import { importedChangesFolder } from "../../base/home.ts";
import type { JournalSource } from "../../core/source.ts";
import type { ChangeStep, SessionHistory } from "./history.ts";

export interface Objects {
  has(hash: string): boolean;
  read(hash: string): Buffer;
  listing(hash: string): Listing;
  /** Whether a secret in it was masked, so that it is not what its hash stands for. */
  isMasked(hash: string): boolean;
}

export type OpenObjects = Objects & { close(): void };

function damaged(what: string, error: unknown): LawfulError {
  if (error instanceof LawfulError) return error;
  const fix = "restore the home from a backup, or export the session again";
  return new LawfulError("journal_unreadable", `${what} cannot be read (${messageOf(error)}); ${fix}`);
}

/** The store comes first, since nothing in it is masked. */
function objectsFrom(
  store: CheckpointStore | null,
  find: (hash: string) => PackedObject | undefined,
): OpenObjects {
  const read = (hash: string): Buffer => {
    const packed = store?.has(hash) ? undefined : find(hash);
    try {
      if (packed !== undefined) return unpack(hash, packed);
      if (store !== null) return store.read(hash);
      throw new Error(`${hash} is missing`);
    } catch (error) {
      throw damaged("a checkpoint", error);
    }
  };
  return {
    has: (hash) => store?.has(hash) || find(hash) !== undefined,
    read,
    listing: (hash) => (store?.has(hash) ? store.listing(hash) : decodeListing(read(hash))),
    isMasked: (hash) => !store?.has(hash) && find(hash)?.masked === true,
    close: () => store?.close(),
  };
}

export function importedObjectFile(folder: string, hash: string, masked: boolean): string {
  return path.join(folder, masked ? `${hash}.masked` : hash);
}

function findImported(folders: readonly string[], hash: string): PackedObject | undefined {
  // A listing from an export can name anything.
  if (!/^[0-9a-f]{64}$/.test(hash)) return undefined;
  for (const folder of folders) {
    for (const masked of [false, true]) {
      const file = importedObjectFile(folder, hash, masked);
      if (existsSync(file)) return { deflated: readFileSync(file), masked };
    }
  }
  return undefined;
}

function unreadable(error: unknown): never {
  throw new LawfulError(
    "journal_unreadable",
    `the home's checkpoints cannot be opened (${messageOf(error)}); check its disk and permissions`,
  );
}

/** With no `importedBy`, only what this home's own checkpoints hold. */
export async function homeObjects(home: string, importedBy: Iterable<string> = []): Promise<OpenObjects> {
  const store = CheckpointStore.existsIn(home)
    ? await CheckpointStore.openToRead(home).catch(unreadable)
    : null;
  const folders = [...importedBy].map((id) => importedChangesFolder(home, id)).filter(existsSync);
  return objectsFrom(store, (hash) => findImported(folders, hash));
}

export async function openObjects(
  source: JournalSource,
  home: string,
  { sessions }: { sessions: readonly Pick<SessionHistory, "writers">[] },
): Promise<OpenObjects> {
  if (!(source instanceof ExportFile))
    return homeObjects(home, new Set(sessions.flatMap(({ writers }) => [...writers])));
  const exported = await exportedObjectsIn(source);
  return objectsFrom(null, (hash) => exported.get(hash));
}

export function isAvailable(objects: Objects, { from, to }: Pick<ChangeStep, "from" | "to">): boolean {
  return objects.has(from) && objects.has(to);
}

export function changesOf(
  objects: Objects,
  step: Pick<ChangeStep, "from" | "to" | "sequence">,
): TreeChange[] {
  if (!isAvailable(objects, step))
    throw badInput(
      `the checkpoints of event ${step.sequence} are not here: they were pruned, or made in another home; an export carries them only with --changes`,
    );
  try {
    return [...differences(objects, step.from, step.to)];
  } catch (error) {
    throw damaged(`the checkpoints of event ${step.sequence}`, error);
  }
}
