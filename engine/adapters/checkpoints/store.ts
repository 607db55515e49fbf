// The contents and listings of all checkpoints of a home, each stored once under its SHA-256. They are in one SQLite
// database, so that a checkpoint of any size is durable after one sync.
//
// A session `keep`s each tree before its journal names it. `sweep` frees whatever no kept tree reaches.
import { hash as hashOf } from "node:crypto";
import { existsSync, statfsSync } from "node:fs";
import path from "node:path";
import { deflateRawSync, inflateRawSync } from "node:zlib";
import Database from "better-sqlite3";
import { checkpointsFolder, keepFolderPrivate, makePrivateFile } from "../../base/home.ts";
import { BUSY_WAIT_MS, useWal } from "../sqlite/open.ts";
import { decodeListing, encodeListing, type Listing, type ListingSource, UNCOVERED } from "./tree.ts";

const MiB = 1024 * 1024;
/** A longer content is stored in parts of this size, so a file that grows at its end is not stored again. */
const PART_BYTES = MiB;
const MAX_PENDING_BYTES = 16 * MiB;
/** What a large write leaves free on the disk, for the journal. */
const RESERVED_BYTES = 256 * MiB;
const MIN_DEFLATED_BYTES = 512;
const CACHED_ENTRIES = 100_000;
const VERSION = 1;

const TABLES = `
  CREATE TABLE IF NOT EXISTS objects (hash BLOB NOT NULL UNIQUE, form INTEGER NOT NULL, body BLOB NOT NULL) STRICT;
  CREATE TABLE IF NOT EXISTS kept (
    session TEXT NOT NULL,
    name TEXT NOT NULL, -- the digest itself, unless the session finds the tree by another name
    digest TEXT NOT NULL,
    PRIMARY KEY (session, name)
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS sweeps (count INTEGER NOT NULL) STRICT;
  INSERT INTO sweeps SELECT 0 WHERE NOT EXISTS (SELECT 1 FROM sweeps);
`;

/** The body of one in `parts` is their hashes. */
const FORM = { plain: 0, deflated: 1, parts: 2 } as const;

interface StoredObject {
  form: number;
  body: Buffer;
}

const keyOf = (hash: string): Buffer => Buffer.from(hash, "hex");

function packed(bytes: Buffer): StoredObject {
  const shrinks = (part: Buffer): Buffer | null => {
    const body = deflateRawSync(part, { level: 1 });
    return body.length < part.length * 0.9 ? body : null;
  };
  // A sample spares the time for what is compressed already.
  const isWorthIt =
    bytes.length >= MIN_DEFLATED_BYTES && (bytes.length < 65_536 || shrinks(bytes.subarray(0, 8192)));
  const body = isWorthIt ? shrinks(bytes) : null;
  return body === null ? { form: FORM.plain, body: bytes } : { form: FORM.deflated, body };
}

function partsOf({ form, body }: StoredObject): string[] {
  return form === FORM.parts ? (body.toString("hex").match(/.{64}/g) ?? []) : [];
}

export class CheckpointStore implements ListingSource {
  readonly #db: Database.Database;
  readonly #statements = new Map<string, Database.Statement>();
  readonly #pending = new Map<string, StoredObject>();
  #pendingBytes = 0;
  readonly #listings = new Map<string, Listing>();
  #cachedEntries = 0;

  private constructor(db: Database.Database) {
    this.#db = db;
  }

  static existsIn(home: string): boolean {
    return existsSync(path.join(checkpointsFolder(home), "store.db"));
  }

  /** Creates it if it is new. */
  static async open(home: string): Promise<CheckpointStore> {
    const file = path.join(checkpointsFolder(home), "store.db");
    keepFolderPrivate(path.dirname(file));
    makePrivateFile(file);
    const db = new Database(file, { timeout: BUSY_WAIT_MS });
    try {
      const version = db.pragma("user_version", { simple: true }) as number;
      if (version > VERSION) throw new Error(`a later release wrote ${file}; upgrade lawful`);
      if (version === 0) db.pragma("auto_vacuum = INCREMENTAL");
      await useWal(db);
      db.pragma("synchronous = FULL");
      db.pragma("secure_delete = ON");
      if (version === 0)
        db.transaction(() => db.exec(`${TABLES} PRAGMA user_version = ${VERSION};`)).immediate();
      return new CheckpointStore(db);
    } catch (error) {
      db.close();
      throw error;
    }
  }

  /** For a store that exists. It also works where the home is read-only or its disk is full. */
  static async openToRead(home: string): Promise<CheckpointStore> {
    try {
      return await CheckpointStore.open(home);
    } catch (error) {
      const { openReadOnly } = await import("../sqlite/read-only.ts");
      const db = await openReadOnly(
        path.join(checkpointsFolder(home), "store.db"),
        (version) => version === VERSION,
      );
      if (db === null) throw error;
      return new CheckpointStore(db);
    }
  }

  close(): void {
    this.#db.close();
  }

  #sql<Row = unknown>(text: string): Database.Statement<unknown[], Row> {
    const statement = this.#statements.get(text) ?? this.#db.prepare(text);
    this.#statements.set(text, statement);
    return statement as Database.Statement<unknown[], Row>;
  }

  has(hash: string): boolean {
    return (
      this.#pending.has(hash) ||
      this.#sql("SELECT 1 FROM objects WHERE hash = ?").get(keyOf(hash)) !== undefined
    );
  }

  #bytesOf(hash: string): Buffer {
    const object =
      this.#pending.get(hash) ??
      this.#sql<StoredObject>("SELECT form, body FROM objects WHERE hash = ?").get(keyOf(hash));
    if (object === undefined) throw new Error(`${this.#db.name} does not hold ${hash}`);
    if (object.form === FORM.parts) return Buffer.concat(partsOf(object).map((part) => this.#bytesOf(part)));
    return object.form === FORM.deflated ? inflateRawSync(object.body) : object.body;
  }

  /** A file's bytes or a link's target. Throws if it is missing or damaged. */
  read(hash: string): Buffer {
    const bytes = this.#bytesOf(hash);
    if (hashOf("sha256", bytes) !== hash) throw new Error(`${hash} is damaged in ${this.#db.name}`);
    return bytes;
  }

  listing(hash: string): Listing {
    return this.#listings.get(hash) ?? this.#cache(hash, decodeListing(this.read(hash)));
  }

  #cache(hash: string, listing: Listing): Listing {
    if (this.#listings.has(hash)) return listing;
    if (this.#cachedEntries > CACHED_ENTRIES) this.#clearCache();
    this.#cachedEntries += listing.size + 1;
    this.#listings.set(hash, listing);
    return listing;
  }

  #clearCache(): void {
    this.#listings.clear();
    this.#cachedEntries = 0;
  }

  /** Returns the hash. The content is durable after the next `keep`, and stays while a kept tree reaches it. */
  put(bytes: Buffer): string {
    const hash = hashOf("sha256", bytes);
    if (this.has(hash)) return hash;
    const object = bytes.length > PART_BYTES ? this.#putParts(bytes) : packed(bytes);
    this.#pending.set(hash, object);
    this.#pendingBytes += object.body.length + 256;
    if (this.#pendingBytes > MAX_PENDING_BYTES) this.#write(() => {});
    return hash;
  }

  #putParts(bytes: Buffer): StoredObject {
    const parts: string[] = [];
    for (let at = 0; at < bytes.length; at += PART_BYTES)
      parts.push(this.put(Buffer.from(bytes.subarray(at, at + PART_BYTES))));
    return { form: FORM.parts, body: keyOf(parts.join("")) };
  }

  putListing(listing: Listing): string {
    const hash = this.put(encodeListing(listing));
    this.#cache(hash, listing);
    return hash;
  }

  #checkRoom(): void {
    if (this.#pendingBytes < MAX_PENDING_BYTES) return;
    const { bavail, bsize } = statfsSync(this.#db.name);
    if (bavail * bsize < RESERVED_BYTES) throw new Error(`the disk of ${this.#db.name} is nearly full`);
  }

  /** One transaction, with all that is pending. */
  #write<Result>(also: () => Result): Result {
    try {
      this.#checkRoom();
      const insert = this.#sql("INSERT OR IGNORE INTO objects VALUES (?, ?, ?)");
      const transaction = this.#db.transaction(() => {
        for (const [hash, { form, body }] of this.#pending) insert.run(keyOf(hash), form, body);
        return also();
      });
      return transaction.immediate();
    } finally {
      this.#pending.clear();
      this.#pendingBytes = 0;
    }
  }

  /** How many sweeps there have been. While it stays the same, nothing that was put has been freed. */
  sweeps(): number {
    return this.#sql<number>("SELECT count FROM sweeps").pluck().get() ?? 0;
  }

  /**
   * Makes the tree durable, and keeps it until the session is released. `since` is `sweeps()` from before the first
   * `put` or `has` that the tree relies on. False if a sweep has freed a part of it since, so that it must be put again.
   */
  keep(session: string, digest: string, since: number, name = digest): boolean {
    if (this.#pending.size === 0 && this.kept(session, name) === digest) return true;
    return this.#write(() => {
      if (this.sweeps() !== since && !this.#isWhole(digest)) return false;
      this.#sql("INSERT OR REPLACE INTO kept VALUES (?, ?, ?)").run(session, name, digest);
      return true;
    });
  }

  /** Keeps a tree that another session took, such as the source of a fork. False if the store lacks any of it. */
  adopt(session: string, digest: string): boolean {
    return this.has(digest) && this.keep(session, digest, Number.NaN);
  }

  kept(session: string, name: string): string | undefined {
    return this.#sql<string>("SELECT digest FROM kept WHERE session = ? AND name = ?")
      .pluck()
      .get(session, name);
  }

  /** Adds the hash of everything that the tree reaches. `folders` are the listings that have been visited. */
  #reach(digest: string, reached: Set<string>, folders: Set<string>): void {
    if (folders.has(digest)) return;
    folders.add(digest);
    const add = (hash: string, mayHaveParts: boolean): void => {
      reached.add(hash);
      if (!mayHaveParts) return;
      const query = `SELECT form, body FROM objects WHERE hash = ? AND form = ${FORM.parts}`;
      const object = this.#sql<StoredObject>(query).get(keyOf(hash));
      for (const part of object ? partsOf(object) : []) reached.add(part);
    };
    add(digest, true);
    for (const entry of this.listing(digest).values()) {
      if (entry === UNCOVERED || !entry.stored) continue;
      if (entry.kind === "folder") this.#reach(entry.hash, reached, folders);
      else add(entry.hash, entry.size > PART_BYTES);
    }
  }

  #isWhole(digest: string): boolean {
    const reached = new Set<string>();
    try {
      this.#reach(digest, reached, new Set());
    } catch {
      return false;
    }
    return [...reached].every((hash) => this.has(hash));
  }

  /** The session keeps only the trees in `except` from now on. The next sweep frees the others. */
  release(session: string, except: readonly string[] = []): void {
    const query = "DELETE FROM kept WHERE session = ? AND name NOT IN (SELECT value FROM json_each(?))";
    this.#sql(query).run(session, JSON.stringify(except));
  }

  /** Frees what no kept tree reaches, and returns its size in bytes. It frees nothing if a kept tree is damaged. */
  sweep(): number {
    const [reached, folders] = [new Set<string>(), new Set<string>()];
    const markKept = (): void => {
      for (const digest of this.#sql<string>("SELECT DISTINCT digest FROM kept").pluck().all())
        this.#reach(digest, reached, folders);
    };
    // Most of the marking happens before the write lock, which running sessions wait for.
    this.#db.transaction(markKept)();
    const freed = this.#write(() => {
      markKept();
      this.#db.function("is_reached", (hash) => Number(reached.has((hash as Buffer).toString("hex"))));
      const query = `DELETE FROM objects WHERE rowid IN (SELECT rowid FROM objects WHERE NOT is_reached(hash))
        RETURNING length(body)`;
      const sizes = this.#db.prepare<[], number>(query).pluck().all();
      if (sizes.length > 0) this.#sql("UPDATE sweeps SET count = count + 1").run();
      return sizes.reduce((sum, size) => sum + size, 0);
    });
    this.#clearCache();
    this.#db.exec("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)");
    return freed;
  }
}
