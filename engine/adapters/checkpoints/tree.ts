// A tree is a directory as one checkpoint saw it. Each folder is stored as a listing, under the SHA-256 of that
// listing, so two trees share every folder in which they agree. A tree's digest is that of its top listing.
//
// A path is relative, with "/" between its names, and is held as its bytes, one to a character, since a name
// need not be UTF-8. `toBytes`, `toText` and `toRawPath` in ../disk/snapshot.ts convert it.
import type { Change } from "../../../model/workspace/changes.ts";

export interface Entry {
  kind: "file" | "link" | "folder";
  /** The permission bits, such as 0o644. */
  mode: number;
  /** 0 for a folder. */
  size: number;
  /** The SHA-256 of a file's bytes, a link's target or a folder's listing. */
  hash: string;
  /** False if the content was not kept, as for a file that is too large. It cannot be restored. */
  stored: boolean;
  /** It is covered although git would not add it. */
  ignored?: true;
}

/** Something was there that the checkpoint does not cover: it is ignored, or a folder that cannot be read. */
export const UNCOVERED = "uncovered";

/** One folder, by name. */
export type Listing = ReadonlyMap<string, Entry | typeof UNCOVERED>;

export interface ListingSource {
  /** Throws if the store does not hold it. */
  listing(hash: string): Listing;
}

/** Null where nothing was there. */
export interface TreeChange {
  path: string;
  before: Entry | null;
  after: Entry | null;
}

const NO_ENTRIES: Listing = new Map();

type Row =
  | [name: string]
  | [name: string, kind: Entry["kind"], mode: number, size: number, hash: string, stored: 0 | 1, ignored?: 1];

export function encodeListing(listing: Listing): Buffer {
  const rows = [...listing.keys()].sort().map((name): Row => {
    const entry = listing.get(name) ?? UNCOVERED;
    if (entry === UNCOVERED) return [name];
    const row = [name, entry.kind, entry.mode, entry.size, entry.hash, entry.stored ? 1 : 0] as const;
    return entry.ignored ? [...row, 1] : [...row];
  });
  return Buffer.from(JSON.stringify(rows), "latin1");
}

export function decodeListing(bytes: Buffer): Listing {
  const listing = new Map<string, Entry | typeof UNCOVERED>();
  for (const row of JSON.parse(bytes.toString("latin1")) as Row[]) {
    if (row.length === 1) listing.set(row[0], UNCOVERED);
    else
      listing.set(row[0], {
        kind: row[1],
        mode: row[2],
        size: row[3],
        hash: row[4],
        stored: row[5] === 1,
        ...(row[6] && { ignored: true }),
      });
  }
  return listing;
}

/** Null if nothing was there, and UNCOVERED if the tree cannot tell. */
export function entryAt(
  source: ListingSource,
  digest: string,
  path: string,
): Entry | typeof UNCOVERED | null {
  let entry: Entry = { kind: "folder", mode: 0, size: 0, hash: digest, stored: true };
  for (const name of path.split("/")) {
    const inner = entry.kind === "folder" ? source.listing(entry.hash).get(name) : undefined;
    if (inner === undefined || inner === UNCOVERED) return inner ?? null;
    entry = inner;
  }
  return entry;
}

/** Everything that the tree covers, each folder before what it holds. */
export function* entriesIn(source: ListingSource, digest: string, folder = ""): Generator<[string, Entry]> {
  for (const [name, entry] of source.listing(digest)) {
    if (entry === UNCOVERED) continue;
    yield [folder + name, entry];
    if (entry.kind === "folder") yield* entriesIn(source, entry.hash, `${folder}${name}/`);
  }
}

/** Two folders are the same if their modes are, whatever they hold. */
export function isSameEntry(one: Entry | null, other: Entry | null): boolean {
  if (one === null || other === null) return one === other;
  return (
    one.kind === other.kind && one.mode === other.mode && (one.kind === "folder" || one.hash === other.hash)
  );
}

/**
 * The paths that differ, in order, each folder before what it holds. A path that either tree does not cover is
 * left out, so a file that merely stops being ignored is no change. Null stands for an empty tree.
 */
export function* differences(
  source: ListingSource,
  from: string | null,
  to: string | null,
  folder = "",
): Generator<TreeChange> {
  if (from === to) return;
  const earlier = from === null ? NO_ENTRIES : source.listing(from);
  const later = to === null ? NO_ENTRIES : source.listing(to);
  const listingOf = (entry: Entry | null): string | null => (entry?.kind === "folder" ? entry.hash : null);
  for (const name of [...new Set([...earlier.keys(), ...later.keys()])].sort()) {
    const [before = null, after = null] = [earlier.get(name), later.get(name)];
    if (before === UNCOVERED || after === UNCOVERED) continue;
    if (!isSameEntry(before, after)) yield { path: folder + name, before, after };
    if (listingOf(before) !== listingOf(after))
      yield* differences(source, listingOf(before), listingOf(after), `${folder}${name}/`);
  }
}

/** What became of the file or link at this path. Null if only a folder came, went or changed its mode. */
export function fileChangeOf({ before, after }: TreeChange): Change | null {
  const [was, is] = [before, after].map((entry) => entry !== null && entry.kind !== "folder");
  if (was) return is ? "modified" : "deleted";
  return is ? "added" : null;
}
