// Where each child's journal begins in an export, so that reading one does not take reading all before it.
import { type Bookmark, linesOfFile } from "./file-lines.ts";
import { ChildHeader, jsonIn } from "./lines.ts";

/** Any longer line is a record or an artifact, and is not worth parsing here. */
const LONGEST_CHILD_HEADER = 1000;

export interface Section {
  id: string;
  start: Bookmark;
}

export interface Sections {
  byParent: Map<string, Section[]>;
  /** The first line that opens a journal for the second time, or one whose parent's has not come. */
  strayLine: number | null;
}

export function childHeaderIn(text: string): ChildHeader | undefined {
  return text.length > LONGEST_CHILD_HEADER ? undefined : ChildHeader.safeParse(jsonIn(text)).data;
}

export async function sectionsOf(file: string, rootId: string): Promise<Sections> {
  const sections: Sections = { byParent: new Map([[rootId, []]]), strayLine: null };
  for await (const { text, ...start } of linesOfFile(file)) {
    const header = childHeaderIn(text);
    if (header === undefined) continue;
    const siblings = sections.byParent.get(header.parent_id);
    if (siblings === undefined || sections.byParent.has(header.session_id)) {
      sections.strayLine ??= start.number;
      continue;
    }
    siblings.push({ id: header.session_id, start });
    sections.byParent.set(header.session_id, []);
  }
  return sections;
}
