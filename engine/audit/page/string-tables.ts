// The page stores each phrase and each text once, and bounds the texts.
import { hash } from "node:crypto";
import type { Image, TextRef } from "../../../model/session/schema/facts.ts";
import { withHiddenShown, withOverridesShown } from "../../views/hidden-characters.ts";
import { renderTerminalOutput, sanitizeForTerminal } from "../../views/terminal.ts";
import type { ImageId, PhraseId, ReportImage, ReportText, TextId } from "./data.ts";

/** In characters. When the texts together pass their bound, the longest are shortened further. */
const LONGEST_TEXT = 64_000;
const ALL_TEXTS = 12_000_000;
const NEVER_SHORTER_THAN = 500;
/** The share of ALL_TEXTS that tasks and answers may take without being shortened. */
const ALL_WHOLE_TEXTS = 4_000_000;
/** In characters of base64. */
const ALL_IMAGES = 6_000_000;
const HASH_LENGTH = 64;

function readable(text: string): string {
  return withOverridesShown(sanitizeForTerminal(text));
}

export class PhraseTable {
  readonly #indexes = new Map<string, PhraseId>();

  readonly put = (phrase: string): PhraseId => {
    const index = this.#indexes.get(phrase) ?? this.#indexes.size;
    this.#indexes.set(phrase, index);
    return index;
  };

  all(): string[] {
    return [...this.#indexes.keys()].map(readable);
  }
}

function lengthOf({ start, rest }: ReportText): number {
  return (start?.length ?? 0) + (rest?.end.length ?? 0);
}

/** A slice would keep the whole of a long text in memory. This also mends a character that was cut in two. */
function copied(slice: string): string {
  return Buffer.from(slice).toString();
}

/** Keeps both ends: a command says what it is doing at its start, and how it went at its end. */
function shortened(text: ReportText, limit: number): ReportText {
  const { bytes, start, rest } = text;
  if (start === null || lengthOf(text) <= limit) return text;
  const skipped = (rest?.skipped ?? 0) + lengthOf(text) - limit;
  const end = copied((rest?.end ?? start).slice(-limit / 2));
  return { bytes, start: copied(start.slice(0, limit / 2)), rest: { skipped, end } };
}

export class TextTable {
  readonly #byContent = new Map<string, TextId>();
  readonly #byRef = new Map<string, TextId>();
  readonly #whole = new Set<TextId>();
  #texts: ReportText[] = [];
  #limit = LONGEST_TEXT;
  #length = 0;
  #wholeLength = 0;

  /** A text of the journal. `content` is null if it was left out. */
  put({ $text, bytes }: TextRef, content: string | null, fromShell = false): TextId {
    const key = `${$text} ${fromShell}`;
    const id =
      this.#byRef.get(key) ??
      (content === null
        ? this.#texts.push({ bytes, start: null }) - 1
        : this.putString(fromShell ? renderTerminalOutput(content) : content, bytes));
    this.#byRef.set(key, id);
    return id;
  }

  /** A task or an answer, which is not shortened while there is room for it. */
  putWhole(ref: TextRef, content: string | null): TextId {
    const id = this.put(ref, content);
    const known = this.#texts[id];
    if (content === null || known === undefined || this.#whole.has(id)) return id;
    if (this.#wholeLength + content.length > ALL_WHOLE_TEXTS) return id;
    this.#whole.add(id);
    this.#wholeLength += content.length;
    this.#set(id, { bytes: ref.bytes, start: readable(content) }, lengthOf(known));
    return id;
  }

  /** A text that is made from the journal's, such as one argument of a call. */
  putString(content: string, bytes = Buffer.byteLength(content)): TextId {
    const key = content.length < HASH_LENGTH ? content : hash("sha256", content);
    const known = this.#byContent.get(key);
    if (known !== undefined) return known;

    const id = this.#texts.length;
    this.#byContent.set(key, id);
    this.#set(id, shortened({ bytes, start: readable(content) }, this.#limit), 0);
    return id;
  }

  /** Code, in which one hidden character can end a comment or make a name differ. Each is shown by its code. */
  putCode(content: string): TextId {
    return this.putString(content.replace(/[^\n\t]+/g, withHiddenShown));
  }

  /** The CR of a CRLF hides nothing. */
  putPatch(patch: string): TextId {
    return this.putCode(patch.replace(/\r(?=\n|$)/g, ""));
  }

  #set(id: TextId, text: ReportText, formerLength: number): void {
    this.#texts[id] = text;
    this.#length += lengthOf(text) - formerLength;
    while (this.#length > ALL_TEXTS && this.#limit > NEVER_SHORTER_THAN) this.#halve();
  }

  #halve(): void {
    this.#limit /= 2;
    this.#texts = this.#texts.map((text, id) => (this.#whole.has(id) ? text : shortened(text, this.#limit)));
    this.#length = this.#texts.reduce((sum, text) => sum + lengthOf(text), 0);
  }

  all(): ReportText[] {
    return this.#texts;
  }
}

export class ImageTable {
  readonly all: ReportImage[] = [];
  readonly #indexes = new Map<string, ImageId>();
  #length = 0;

  /** `content` is null if it was left out. */
  put({ media_type, width, height, base64 }: Image, content: string | null): ImageId {
    const known = this.#indexes.get(base64.$text);
    if (known !== undefined) return known;
    const fits = content !== null && this.#length + content.length <= ALL_IMAGES;
    if (fits) this.#length += content.length;
    this.#indexes.set(base64.$text, this.all.length);
    const about = readable(`${media_type}, ${width} × ${height}`);
    return this.all.push({ about, url: fits ? `data:${media_type};base64,${content}` : null }) - 1;
  }
}

/** What the parts of one report share. */
export interface Tables {
  phrases: PhraseTable;
  texts: TextTable;
  images: ImageTable;
}
