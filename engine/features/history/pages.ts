// Formats the results of query_history to fit the output window.
import { fits, type OutputLimits } from "../../../model/output/window.ts";
import { largestFitting } from "../../views/prompt/digest.ts";
import type { HistoryResults } from "./history.ts";

function fitsIn(limits: OutputLimits, text: string): boolean {
  return fits(limits, Buffer.byteLength(text), text.split("\n").length);
}

/** The start of the character that `at` lies in. */
function boundaryAt(text: string, at: number): number {
  return (text.codePointAt(at - 1) ?? 0) > 0xffff ? at - 1 : at;
}

export function pageOfText(text: string, offset: number, limits: OutputLimits): string {
  const start = boundaryAt(text, offset);
  const left = text.length - start;
  if (left <= limits.bytes && fitsIn(limits, text.slice(start))) return text.slice(start);

  const pageOf = (length: number): string => {
    const end = boundaryAt(text, start + length);
    return `${text.slice(start, end)}\n[More: offset ${end} of ${text.length}]`;
  };
  const length = largestFitting(Math.min(left - 1, limits.bytes), (tried) => fitsIn(limits, pageOf(tried)));
  // If not even one character fits beside the note, leave the cut to the output window.
  return length < 2 ? text.slice(start) : pageOf(length);
}

export function pageOfMatches(
  { matches, total }: HistoryResults,
  offset: number,
  limits: OutputLimits,
): string {
  if (total === 0)
    return "Nothing matches. Whole words are searched, and punctuation is not; try other words.";
  if (matches.length === 0) return `The matches end at offset ${total}. Give a smaller one.`;

  const rows = matches.map(
    ({ sequence, label, snippet, hasAllWords }) =>
      `#${sequence} ${label}${hasAllWords ? "" : " (some of the words)"}: ${snippet}`,
  );
  const pageOf = (count: number): string => {
    const next = offset + count;
    const more = next < total ? `${total - next} more from offset ${next}. ` : "";
    return [...rows.slice(0, count), `[${more}Query "#N" to read one whole.]`].join("\n");
  };
  return pageOf(largestFitting(rows.length, (count) => fitsIn(limits, pageOf(count))) || 1);
}
