// Verifies a journal's hash chain, one record at a time, whether it is read from a store or from a file.
import { LawfulError } from "../base/errors.ts";
import { decodeRecord } from "./codec.ts";
import { EMPTY_HEAD, type Head, type JournalRecord, type SealedRecord } from "./record.ts";
import { hashesIn, sha256, type Texts } from "./texts.ts";

export class Chain {
  /** Where the records that were accepted end. */
  head: Head = EMPTY_HEAD;
  /** The session that wrote the last accepted record. Only a fork's first record changes it. */
  writer: string | null = null;
  readonly #sessionId: string;

  constructor(sessionId: string) {
    this.#sessionId = sessionId;
  }

  /**
   * Accepts the next record, or throws JournalDamage. `texts` may hold more than the record needs, and is
   * null for a redacted journal.
   */
  next(sealed: SealedRecord, texts: Texts | null): ChainLink {
    const after = this.head;
    const record = this.#decode(sealed);
    this.#checkPosition(sealed, record);
    const link = {
      record,
      body: sealed.body,
      hash: sealed.hash,
      after,
      texts: texts === null ? new Map() : this.#verifiedTexts(record, texts),
    };
    this.head = { position: record.position, sequence: sealed.sequence, hash: sealed.hash };
    this.writer = record.session;
    return link;
  }

  /** An error that blames the next record. */
  damage(cause: string): JournalDamage {
    return new JournalDamage(this.#sessionId, this.head, cause);
  }

  #decode({ body, hash }: SealedRecord): JournalRecord {
    if (sha256(body) !== hash) throw this.damage("it does not match its hash");
    const decoded = decodeRecord(body);
    if (decoded.kind === "record") return decoded.record;
    if (decoded.kind === "malformed") throw this.damage(decoded.cause);
    const which = `record ${this.head.position + 1} of ${this.#sessionId}`;
    throw new LawfulError("journal_unreadable", `${which} cannot be read: ${decoded.cause}; upgrade lawful`);
  }

  #checkPosition(sealed: SealedRecord, record: JournalRecord): void {
    const { head } = this;
    const follows = record.input.type === "fork" ? record.input.from : record.session;
    if (follows !== (this.writer ?? follows)) throw this.damage("it belongs to another session");
    if (record.position !== head.position + 1)
      throw this.damage(`record ${record.position} stands in its place`);
    if (record.previous !== head.hash)
      throw this.damage("it does not follow the record before it, so one of the two was changed");
    if (sealed.sequence !== head.sequence + record.events.length)
      throw this.damage("it is filed under the wrong sequence");
  }

  #verifiedTexts(record: JournalRecord, available: Texts): Texts {
    const texts = new Map<string, string>();
    for (const hash of hashesIn(record.input)) {
      const text = available.get(hash);
      if (text === undefined) throw this.damage(`its text ${hash.slice(0, 12)} is missing`);
      if (sha256(text) !== hash) throw this.damage(`its text ${hash.slice(0, 12)} does not match its hash`);
      texts.set(hash, text);
    }
    // Events only repeat the references of this input or of an earlier one, so those were checked.
    for (const hash of hashesIn(record.events)) {
      const text = available.get(hash);
      if (text === undefined) throw this.damage("an event refers to a text that is not stored");
      texts.set(hash, text);
    }
    return texts;
  }
}

/** The first place where a journal is not as it was written. */
export class JournalDamage extends LawfulError {
  /** The first event that cannot be trusted. */
  readonly sequence: number;
  readonly finding: string;

  constructor(sessionId: string, after: Head, cause: string) {
    const finding = `record ${after.position + 1} is damaged: ${cause}`;
    const sound = `it is sound up to event ${after.sequence}, so restore it from a backup or continue from there with "lawful fork ${sessionId} --at ${after.sequence}"`;
    super("journal_unreadable", `in ${sessionId}, ${finding}; ${sound}`);
    this.sequence = after.sequence + 1;
    this.finding = finding;
  }
}

/** A record whose hash, position and texts have been verified. */
export interface ChainLink {
  record: JournalRecord;
  /** Its JSON, as it was hashed. */
  body: string;
  hash: string;
  /** The journal's head before this record. */
  after: Head;
  texts: Texts;
}
