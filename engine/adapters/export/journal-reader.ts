// One journal of an export, line by line, checked as a stored journal is checked.

import { hash } from "node:crypto";
import { parseJson } from "../../base/parse-json.ts";
import { Chain, type ChainLink, JournalDamage } from "../../core/chain.ts";
import type { SealedRecord } from "../../core/record.ts";
import { spawnedIn } from "../../core/source.ts";
import { sha256 } from "../../core/texts.ts";
import { BodyLine, type ExportHeader } from "./lines.ts";
import { type ObjectItem, unpack } from "./objects.ts";

export type ExportItem =
  | { kind: "record"; link: ChainLink; sealed: SealedRecord }
  | { kind: "artifact"; name: string; offset: number; bytes: Buffer }
  | ObjectItem;

type LineOf<Type> = Extract<BodyLine, { type: Type }>;

/** One pass over the lines after the header. */
export class JournalReader {
  readonly #header: ExportHeader;
  readonly #chain: Chain;
  #artifact = { name: "", bytes: 0 };
  #artifactBytes = 0;
  #objects = 0;
  #ended = false;
  readonly #subagentsInFile: readonly string[];
  readonly #spawned = new Set<string>();

  constructor(header: ExportHeader, subagentsInFile: readonly string[]) {
    this.#subagentsInFile = subagentsInFile;
    this.#header = header;
    this.#chain = new Chain(header.session_id);
  }

  #record({ record, hash: recordHash, texts: given = {} }: LineOf<"record">): ExportItem {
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
    if (this.#subagentsInFile.length > 0)
      for (const id of spawnedIn({ sessionId: this.#header.session_id }, link)) this.#spawned.add(id);
    return { kind: "record", link, sealed };
  }

  #artifactPiece({ name, offset, base64, sha256: expected }: LineOf<"artifact">): ExportItem {
    const bytes = Buffer.from(base64, "base64");
    const expectedOffset = name === this.#artifact.name ? this.#artifact.bytes : 0;
    if (offset !== expectedOffset || hash("sha256", bytes) !== expected)
      throw this.damage(`the artifact ${name} is damaged`);
    this.#artifact = { name, bytes: expectedOffset + bytes.length };
    this.#artifactBytes += bytes.length;
    return { kind: "artifact", name, offset, bytes };
  }

  #object({ hash, masked, base64 }: LineOf<"object">): ExportItem {
    const object = { deflated: Buffer.from(base64, "base64"), masked: masked === true };
    try {
      unpack(hash, object);
    } catch {
      throw this.damage(`the content ${hash.slice(0, 12)} does not match its hash`);
    }
    this.#objects += 1;
    return { kind: "object", hash, ...object };
  }

  #checkSubagents(listed: ReadonlySet<string>): void {
    const inFile = new Set(this.#subagentsInFile);
    const missing = [...listed].find((id) => !inFile.has(id));
    if (missing !== undefined) throw this.damage(`the export lacks the journal of the subagent ${missing}`);
    const unexpected = [...inFile].find((id) => !listed.has(id) || !this.#spawned.has(id));
    if (unexpected !== undefined)
      throw this.damage(`${unexpected} is not a subagent of ${this.#header.session_id}`);
  }

  get hasEnded(): boolean {
    return this.#ended;
  }

  #end({ records, head, artifact_bytes, objects = 0, children }: LineOf<"end">): null {
    const chain = this.#chain;
    if (records > chain.head.position) throw chain.damage(`it is missing, of ${records} that were exported`);
    if (
      records !== chain.head.position ||
      head !== chain.head.hash ||
      chain.writer !== this.#header.session_id
    ) {
      throw this.damage("the export's first and last lines do not agree with its records");
    }
    if (artifact_bytes !== this.#artifactBytes) throw this.damage("a part of an artifact is missing");
    if (objects !== this.#objects) throw this.damage("a part of the changes is missing");
    this.#checkSubagents(new Set(children));
    this.#ended = true;
    return null;
  }

  /** For damage that is not in a particular record. */
  damage(finding: string): JournalDamage {
    return Object.assign(this.#chain.damage(finding), { finding });
  }

  take(text: string): ExportItem | null {
    if (this.#ended) throw this.damage("there is more after the export's last line");
    const line = BodyLine.safeParse(parseJson(text)).data;
    if (line === undefined) throw this.#chain.damage("its line is cut short or malformed");
    if (line.type === "record") return this.#record(line);
    if (line.type === "object") return this.#object(line);
    return line.type === "artifact" ? this.#artifactPiece(line) : this.#end(line);
  }

  finish(): void {
    if (!this.#ended) throw this.damage("the export is cut off here, without its last line");
  }
}
