// An export as a source of journals: its session's, and those of its subagents.

import { statSync } from "node:fs";
import { badInput, LawfulError } from "../../base/errors.ts";
import { isTextTooDeep, NESTED_TOO_DEEP } from "../../base/nesting.ts";
import { parseJson } from "../../base/parse-json.ts";
import { type ChainLink, JournalDamage } from "../../core/chain.ts";
import type { JournalSource } from "../../core/source.ts";
import { type LinePosition, linesOfFile } from "./file-lines.ts";
import { type ExportItem, JournalReader } from "./journal-reader.ts";
import { EXPORT_FORMAT, ExportHeader, FORMAT_WITHOUT_SUBAGENTS } from "./lines.ts";
import { type Sections, sectionsOf, subagentHeaderIn } from "./sections.ts";

function checkNesting(file: string, number: number, text: string): void {
  if (isTextTooDeep(text))
    throw badInput(`${file}, line ${number}, is ${NESTED_TOO_DEEP}; export the session again`);
}

export class ExportFile implements JournalSource {
  readonly sessionId: string;
  readonly name: string | null;
  readonly redacted: boolean;
  readonly artifacts = new Set<string>();
  readonly #file: string;
  readonly #header: ExportHeader;
  /** Where a subagent's journal starts. */
  readonly #start: LinePosition | undefined;
  #sections: Sections | undefined;

  constructor(file: string, header: ExportHeader, subagent?: { start: LinePosition; sections: Sections }) {
    this.#start = subagent?.start;
    this.#sections = subagent?.sections;
    this.sessionId = header.session_id;
    this.name = header.name;
    this.redacted = header.redacted;
    this.#file = file;
    this.#header = header;
  }

  async children(): Promise<ExportFile[]> {
    if (this.#header.format <= FORMAT_WITHOUT_SUBAGENTS) return [];
    this.#sections ??= await sectionsOf(this.#file, this.sessionId);
    const sections = this.#sections;
    return (sections.byParent.get(this.sessionId) ?? []).map(
      ({ id, start }) =>
        new ExportFile(this.#file, { ...this.#header, session_id: id, name: null }, { start, sections }),
    );
  }

  async *pieces(): AsyncGenerator<ExportItem> {
    const children = (await this.children()).map(({ sessionId }) => sessionId);
    const reader = new JournalReader(this.#header, children);
    let [line, lineText] = [0, ""];
    try {
      for await (const { number, text } of linesOfFile(this.#file, this.#start)) {
        if (reader.hasEnded && this.#sections !== undefined && subagentHeaderIn(text) !== undefined) break;
        const isHeader = line === 0;
        [line, lineText] = [number, text];
        const piece = isHeader ? null : reader.take(text);
        if (piece?.kind === "artifact") this.artifacts.add(piece.name);
        if (piece !== null) yield piece;
      }
      reader.finish();
      const invalidHeaderLine = this.#start === undefined && this.#sections?.invalidHeaderLine;
      if (invalidHeaderLine) {
        line = invalidHeaderLine;
        throw reader.damage("this subagent's journal comes twice, or has no parent in the export");
      }
    } catch (error) {
      // No line of that depth can be read, so only one that has failed needs measuring.
      checkNesting(this.#file, line, lineText);
      if (!(error instanceof JournalDamage)) throw error;
      const finding = `${this.#file}, line ${line}: ${error.finding}`;
      throw Object.assign(error, { finding, message: `${finding}; export the session again` });
    }
  }

  async *links(): AsyncGenerator<ChainLink> {
    for await (const piece of this.pieces()) if (piece.kind === "record") yield piece.link;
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
    checkNesting(file, number, text);
    const header = ExportHeader.safeParse(parseJson(text)).data;
    if (header === undefined)
      throw badInput(`${file}, line ${number}, is not the start of an export; make one with "lawful export"`);
    if (header.format <= EXPORT_FORMAT) return new ExportFile(file, header);
    const cause = `it has format ${header.format}, and this release reads up to format ${EXPORT_FORMAT}`;
    throw new LawfulError("journal_unreadable", `${file} cannot be read: ${cause}; upgrade lawful`);
  }
  throw badInput(`${file} is empty; make an export with "lawful export"`);
}
