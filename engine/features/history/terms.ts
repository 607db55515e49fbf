// Splits texts and queries into terms in one way. FTS5's own tokenizers would drop emoji, and take a run of
// Chinese for one word. A change here needs a new version of the index.
import { oneLine } from "../../base/text.ts";

const UNSPACED_SCRIPTS = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar"];
const ALONE = `[${UNSPACED_SCRIPTS.map((name) => `\\p{sc=${name}}`).join("")}\\p{Extended_Pictographic}\\p{RI}]`;
const LETTER = `[[\\p{L}\\p{N}]--${ALONE}]`;

/** One character that stands alone, or a run of letters and digits. A longer run is several terms. */
const TERM = new RegExp(`${ALONE}\\p{M}{0,4}|${LETTER}[${LETTER}\\p{M}]{0,63}`, "gv");
const ACCENTS_AND_VARIANTS = /[\u0300-\u036f]|[\ufe00-\ufe0f]/g;

const SNIPPET_LENGTH = 240;
const SNIPPET_LEAD = 60;

/** Terms that must follow each other, as those of "ERR-42" or of a path do. */
export type SearchPhrase = readonly string[];

function normalizeTerm(term: string): string {
  if (/^\w+$/.test(term)) return term.toLowerCase();
  return term.normalize("NFKD").toLowerCase().replace(ACCENTS_AND_VARIANTS, "");
}

export function termsOf(text: string): string[] {
  return (text.match(TERM) ?? []).map(normalizeTerm);
}

/** One for each word that has a term. */
export function phrasesOf(query: string): SearchPhrase[] {
  return [...new Set(query.split(/\s+/))].map(termsOf).filter((terms) => terms.length > 0);
}

/** Where each phrase occurs, in the order of the text. */
function occurrences(text: string, phrases: readonly SearchPhrase[]): { at: number; phrase: SearchPhrase }[] {
  const terms = termsOf(text);
  const offsets = Array.from(text.matchAll(TERM), (found) => found.index);
  return offsets.flatMap((at, start) =>
    phrases
      .filter((phrase) => phrase.every((term, step) => terms[start + step] === term))
      .map((phrase) => ({ at, phrase })),
  );
}

/** One line, from the first place where the most phrases are close together. */
export function snippetOf(text: string, phrases: readonly SearchPhrase[]): string {
  const latest = new Map<SearchPhrase, number>();
  let best: number[] = [];
  for (const { at, phrase } of occurrences(text, phrases)) {
    latest.set(phrase, at);
    const near = [...latest.values()].filter((offset) => at - offset <= SNIPPET_LENGTH - 2 * SNIPPET_LEAD);
    if (near.length > best.length) best = near;
  }
  const start = best.length === 0 ? 0 : Math.max(0, Math.min(...best) - SNIPPET_LEAD);
  const end = start + SNIPPET_LENGTH;
  const line = oneLine(text.slice(start, end).replace(/\p{Surrogate}/gu, ""));
  return `${start > 0 ? "…" : ""}${line}${end < text.length ? "…" : ""}`;
}
