// Reads a journal in order and checks each link of its chain. Nothing is ever skipped.
import { LawfulError } from "../errors.ts";
import {
  EMPTY_HEAD,
  type Happening,
  type Head,
  happeningsOf,
  type JournalRecord,
  type SealedRecord,
} from "./record.ts";
import type { SessionRow, Store } from "./store.ts";
import { hashesIn, sha256, type Texts } from "./texts.ts";

/** Its schemas take time to build, and a new run reads no journal. */
let codec: typeof import("./codec.ts") | undefined;

export interface Link {
  record: JournalRecord;
  /** The journal's head before this record. */
  after: Head;
  texts: Texts;
}

/** The first place where a journal is not as it was written. */
export class JournalDamage extends LawfulError {
  /** The first event that cannot be trusted. */
  readonly sequence: number;
  readonly finding: string;

  constructor(sessionId: string, after: Head, cause: string) {
    const finding = `record ${after.position + 1} is damaged: ${cause}`;
    const sound = `it is sound up to event ${after.sequence}, so restore it from a backup or go on from there with "lawful fork ${sessionId} --at ${after.sequence}"`;
    super("journal_unreadable", `in ${sessionId}, ${finding}; ${sound}`);
    this.sequence = after.sequence + 1;
    this.finding = finding;
  }
}

/** `writer` is the session of the record before. Only a fork's first record changes it. */
function brokenLink(
  writer: string | null,
  after: Head,
  sealed: SealedRecord,
  record: JournalRecord,
): string | null {
  const follows = record.input.type === "fork" ? record.input.from : record.session;
  if (follows !== (writer ?? follows)) return "it belongs to another session";
  if (record.position !== after.position + 1) return `record ${record.position} stands in its place`;
  if (record.previous !== after.hash)
    return "it does not follow the record before it, so one of the two was changed";
  if (sealed.sequence !== after.sequence + record.events.length)
    return "it is filed under the wrong sequence";
  return null;
}

function brokenText(record: JournalRecord, texts: Texts): string | null {
  // Events only repeat the references of this input or of an earlier one.
  for (const hash of hashesIn(record.input)) {
    const text = texts.get(hash);
    if (text === undefined) return `its text ${hash.slice(0, 12)} is missing`;
    if (sha256(text) !== hash) return `its text ${hash.slice(0, 12)} does not match its hash`;
  }
  return null;
}

async function checkedLink(
  store: Store,
  sessionId: string,
  writer: string | null,
  after: Head,
  sealed: SealedRecord,
): Promise<Link> {
  const damage = (cause: string): JournalDamage => new JournalDamage(sessionId, after, cause);
  if (sha256(sealed.body) !== sealed.hash) throw damage("it does not match its hash");

  codec ??= await import("./codec.ts");
  const decoded = codec.decodeRecord(sealed.body);
  if (decoded.kind === "malformed") throw damage(decoded.cause);
  if (decoded.kind === "newer") {
    const message = `record ${after.position + 1} of ${sessionId} cannot be read: ${decoded.cause}; upgrade lawful`;
    throw new LawfulError("journal_unreadable", message);
  }

  const { record } = decoded;
  const hashes = hashesIn(record);
  const texts = await store.texts(sessionId, hashes);
  const cause =
    brokenLink(writer, after, sealed, record) ??
    brokenText(record, texts) ??
    (texts.size < hashes.size ? "an event refers to a text that is not stored" : null);
  if (cause !== null) throw damage(cause);
  return { record, after, texts };
}

/** An owner may be appending, but it moves the head in the same commit. So the head is read last. */
async function hasStrayRecords(store: Store, sessionId: string, head: Head): Promise<boolean> {
  if ((await store.records(sessionId, head.sequence)).length === 0) return false;
  const [session] = await store.find(sessionId);
  return session !== undefined && session.head.position <= head.position;
}

/** The records up to the head that `session` had when it was looked up. */
export async function* readJournal(store: Store, session: SessionRow): AsyncGenerator<Link> {
  let head = EMPTY_HEAD;
  let writer: string | null = null;
  while (head.position < session.head.position) {
    const page = await store.records(session.id, head.sequence);
    if (page.length === 0) {
      throw new JournalDamage(
        session.id,
        head,
        `it is missing, of ${session.head.position} that were written`,
      );
    }
    for (const sealed of page.slice(0, session.head.position - head.position)) {
      const link = await checkedLink(store, session.id, writer, head, sealed);
      writer = link.record.session;
      head = { position: link.record.position, sequence: sealed.sequence, hash: sealed.hash };
      const agrees =
        writer === session.id && head.hash === session.head.hash && head.sequence === session.head.sequence;
      if (head.position === session.head.position && !agrees) {
        throw new JournalDamage(session.id, link.after, "it is not the last record that was written");
      }
      yield link;
    }
  }
  if (await hasStrayRecords(store, session.id, head)) {
    throw new JournalDamage(session.id, head, "it lies past the head that the session names");
  }
}

export async function* readHappenings(store: Store, session: SessionRow): AsyncGenerator<Happening> {
  for await (const { record, after, texts } of readJournal(store, session)) {
    yield* happeningsOf(record, after.sequence, texts);
  }
}

/** The next page of events after `sequence`, for an owner that has checked the chain already. */
export async function happeningsAfter(
  store: Store,
  sessionId: string,
  sequence: number,
): Promise<Happening[]> {
  const page = await store.records(sessionId, sequence);
  const happenings: Happening[] = [];
  for (const sealed of page.slice(0, 16)) {
    const record = JSON.parse(sealed.body) as JournalRecord;
    const texts = await store.texts(sessionId, hashesIn(record.events));
    happenings.push(...happeningsOf(record, sealed.sequence - record.events.length, texts));
  }
  return happenings.filter((happening) => happening.sequence > sequence);
}
