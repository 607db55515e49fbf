// Where each subagent's journal begins in an export, so that it can be read without reading all that precedes it.

import { parseJson } from "../../base/parse-json.ts";
import { type LinePosition, linesOfFile } from "./file-lines.ts";
import { SubagentHeader } from "./lines.ts";

/** Any longer line is a record or an artifact, and is not worth parsing here. */
const MAX_HEADER_LENGTH = 1000;

interface Section {
  id: string;
  start: LinePosition;
}

export interface Sections {
  byParent: Map<string, Section[]>;
  /** The first line that opens a journal for the second time, or one whose parent's has not come. */
  invalidHeaderLine: number | null;
}

export function subagentHeaderIn(text: string): SubagentHeader | undefined {
  return text.length > MAX_HEADER_LENGTH ? undefined : SubagentHeader.safeParse(parseJson(text)).data;
}

export async function sectionsOf(file: string, rootId: string): Promise<Sections> {
  const sections: Sections = { byParent: new Map([[rootId, []]]), invalidHeaderLine: null };
  for await (const { text, ...start } of linesOfFile(file)) {
    const header = subagentHeaderIn(text);
    if (header === undefined) continue;
    const siblings = sections.byParent.get(header.parent_id);
    if (siblings === undefined || sections.byParent.has(header.session_id)) {
      sections.invalidHeaderLine ??= start.number;
      continue;
    }
    siblings.push({ id: header.session_id, start });
    sections.byParent.set(header.session_id, []);
  }
  return sections;
}
