// A digest of a tree's files as git would commit them, so that a fresh clone has the digest of the directory it came from.
import { createHash, hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { type ContentSink, Scanner } from "../../adapters/checkpoints/scanner.ts";
import { type Entry, encodeListing, type Listing, UNCOVERED } from "../../adapters/checkpoints/tree.ts";
import { realPathOf } from "../../adapters/disk/disk.ts";
import { toRawPath } from "../../adapters/disk/snapshot.ts";
import { type AttributeRule, attributeRules, storedFormOf } from "./attributes.ts";

export interface FilesDigest {
  sha256: string;
  count: number;
}

interface TreeReader {
  listing(hash: string): Listing;
  content(path: string, entry: Entry): Buffer;
}

const MAX_POINTER_BYTES = 1024;
const LFS_POINTER = /^version https:\/\/git-lfs\S+\noid sha256:([0-9a-f]{64})\nsize \d+\n$/;

function contentHash(tree: TreeReader, rules: readonly AttributeRule[], path: string, entry: Entry): string {
  const form = entry.kind === "file" && entry.stored ? storedFormOf(rules, path) : "exact";
  if (form === "exact" || (form === "lfs" && entry.size > MAX_POINTER_BYTES)) return entry.hash;
  const content = tree.content(path, entry).toString("latin1");
  // A pointer names the SHA-256 of the file that it stands for.
  if (form === "lfs") return LFS_POINTER.exec(content)?.[1] ?? entry.hash;
  const isBinary = form === "auto" && /\0|\r(?!\n)/.test(content);
  return isBinary ? entry.hash : hash("sha256", Buffer.from(content.replaceAll("\r\n", "\n"), "latin1"));
}

function* fileLines(
  tree: TreeReader,
  digest: string,
  folder: string,
  outer: AttributeRule[],
): Generator<string> {
  const listing = tree.listing(digest);
  const own = listing.get(".gitattributes");
  const hasRules = own !== undefined && own !== UNCOVERED && own.kind === "file" && own.stored;
  const rules = hasRules
    ? [...outer, ...attributeRules(folder, tree.content(`${folder}.gitattributes`, own))]
    : outer;
  for (const name of [...listing.keys()].sort()) {
    const [path, entry = UNCOVERED] = [folder + name, listing.get(name)];
    if (entry === UNCOVERED || entry.ignored) continue;
    if (entry.kind === "folder") yield* fileLines(tree, entry.hash, `${path}/`, rules);
    else {
      const mode = entry.kind === "link" ? "120000" : entry.mode & 0o100 ? "100755" : "100644";
      yield `${mode} ${contentHash(tree, rules, path, entry)} ${path}\0`;
    }
  }
}

export function filesDigest(tree: TreeReader, digest: string): FilesDigest {
  const sum = createHash("sha256");
  let count = 0;
  for (const line of fileLines(tree, digest, "", [])) {
    sum.update(line, "latin1");
    count += 1;
  }
  return { sha256: sum.digest("hex"), count };
}

/** It keeps the listings in memory, and no content. */
export async function directoryDigest(directory: string): Promise<FilesDigest> {
  const listings = new Map<string, Listing>();
  const sink: ContentSink = {
    put: (bytes) => hash("sha256", bytes),
    putListing(listing) {
      const digest = hash("sha256", encodeListing(listing));
      listings.set(digest, listing);
      return digest;
    },
    listing: (digest) => listings.get(digest) ?? new Map(),
    keep: () => true,
    sweeps: () => 0,
  };
  const scanner = new Scanner(sink, { cwd: directory, home: null }, true);
  const { digest, partial } = await scanner.scan({ session: "", known: [] });
  if (partial) throw new Error("a folder in it cannot be read");
  const root = realPathOf(directory);
  return filesDigest(
    { listing: sink.listing, content: (path) => readFileSync(toRawPath(`${root}/${path}`)) },
    digest,
  );
}
