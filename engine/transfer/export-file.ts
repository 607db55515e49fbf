// Reads an export, and checks it as a stored journal is checked.
import { hash } from "node:crypto";
import { statSync } from "node:fs";
import { badInput, LawfulError } from "../errors.ts";
import { Chain, type Decode } from "../journal/chain.ts";
import { JournalDamage, type Link } from "../journal/read.ts";
import type { SealedRecord } from "../journal/record.ts";
import type { JournalSource } from "../journal/source.ts";
import { sha256 } from "../journal/texts.ts";
import { linesOfFile } from "./file-lines.ts";
import { BodyLine, EXPORT_FORMAT, Header } from "./lines.ts";

export type Piece =
  | { kind: "record"; link: Link; sealed: SealedRecord }
  | { kind: "artifact"; name: string; offset: number; bytes: Buffer };

type LineOf<Type> = Extract<BodyLine, { type: Type }>;

function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** One pass over the lines after the header. */
class Reading {
  readonly #header: Header;
  readonly #chain: Chain;
  #artifact = { name: "", bytes: 0 };
  #artifactBytes = 0;
  #ended = false;

  constructor(header: Header, decode?: Decode) {
    this.#header = header;
    this.#chain = new Chain(header.session_id, decode);
  }

  #record({ record, hash: recordHash, texts: given = {} }: LineOf<"record">): Piece {
    const chain = this.#chain;
    const { redacted } = this.#header;
    const texts = new Map(Object.entries(given));
    // Every copy is checked, since a person may read any of them.
    for (const [key, text] of texts) {
      if (redacted) throw chain.damage("it has a text, though the export says that it is redacted");
      if (sha256(text) !== key || !text.isWellFormed())
        throw chain.damage(`its text ${key.slice(0, 12)} does not match its hash`);
    }
    const sealed = {
      body: JSON.stringify(record),
      hash: recordHash,
      sequence: chain.head.sequence + record.events.length,
    };
    const link = chain.next(sealed, redacted ? null : texts);
    if (texts.size > link.texts.size)
      throw new JournalDamage(this.#header.session_id, link.after, "it has a text that it does not refer to");
    return { kind: "record", link, sealed };
  }

  #artifactPiece({ name, offset, base64, sha256: expected }: LineOf<"artifact">): Piece {
    const bytes = Buffer.from(base64, "base64");
    const due = name === this.#artifact.name ? this.#artifact.bytes : 0;
    if (offset !== due || hash("sha256", bytes) !== expected)
      throw this.#afterRecords(`the artifact ${name} is damaged`);
    this.#artifact = { name, bytes: due + bytes.length };
    this.#artifactBytes += bytes.length;
    return { kind: "artifact", name, offset, bytes };
  }

  #end({ records, head, artifact_bytes }: LineOf<"end">): null {
    const chain = this.#chain;
    if (records > chain.head.position) throw chain.damage(`it is missing, of ${records} that were exported`);
    if (
      records !== chain.head.position ||
      head !== chain.head.hash ||
      chain.writer !== this.#header.session_id
    ) {
      throw this.#afterRecords("the export's first and last lines do not agree with its records");
    }
    if (artifact_bytes !== this.#artifactBytes) throw this.#afterRecords("a part of an artifact is missing");
    this.#ended = true;
    return null;
  }

  #afterRecords(finding: string): JournalDamage {
    return Object.assign(this.#chain.damage(finding), { finding });
  }

  take(text: string): Piece | null {
    if (this.#ended) throw this.#afterRecords("there is more after the export's last line");
    const line = BodyLine.safeParse(jsonIn(text)).data;
    if (line === undefined) throw this.#chain.damage("its line is cut short or malformed");
    if (line.type === "record") return this.#record(line);
    return line.type === "artifact" ? this.#artifactPiece(line) : this.#end(line);
  }

  finish(): void {
    if (!this.#ended) throw this.#afterRecords("the export is cut off here, without its last line");
  }
}

export class ExportFile implements JournalSource {
  readonly sessionId: string;
  readonly name: string | null;
  readonly redacted: boolean;
  readonly #file: string;
  readonly #header: Header;

  constructor(file: string, header: Header) {
    this.sessionId = header.session_id;
    this.name = header.name;
    this.redacted = header.redacted;
    this.#file = file;
    this.#header = header;
  }

  async *pieces(decode?: Decode): AsyncGenerator<Piece> {
    const reading = new Reading(this.#header, decode);
    let line = 0;
    try {
      for await (const { number, text } of linesOfFile(this.#file)) {
        const isHeader = line === 0;
        line = number;
        const piece = isHeader ? null : reading.take(text);
        if (piece !== null) yield piece;
      }
      reading.finish();
    } catch (error) {
      if (!(error instanceof JournalDamage)) throw error;
      const finding = `${this.#file}, line ${line}: ${error.finding}`;
      throw Object.assign(error, { finding, message: `${finding}; export the session again` });
    }
  }

  async *links(decode?: Decode): AsyncGenerator<Link> {
    for await (const piece of this.pieces(decode)) if (piece.kind === "record") yield piece.link;
  }
}

export async function openExport(file: string): Promise<ExportFile> {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (stats === undefined) throw badInput(`${file} does not exist; name a file that "lawful export" wrote`);
  if (!stats.isFile())
    throw badInput(
      `${file} is not a regular file, and an export is read more than once; save it to one first`,
    );

  for await (const { number, text } of linesOfFile(file)) {
    const header = Header.safeParse(jsonIn(text)).data;
    if (header === undefined)
      throw badInput(`${file}, line ${number}, is not the start of an export; make one with "lawful export"`);
    if (header.format <= EXPORT_FORMAT) return new ExportFile(file, header);
    const cause = `it has format ${header.format}, and this release reads up to format ${EXPORT_FORMAT}`;
    throw new LawfulError("journal_unreadable", `${file} cannot be read: ${cause}; upgrade lawful`);
  }
  throw badInput(`${file} is empty; make an export with "lawful export"`);
}
