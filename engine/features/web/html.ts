// Turns HTML into text within a time limit, whatever it holds.
import { types } from "node:util";
import { withinTime } from "../../base/timeout.ts";
import { htmlToMarkdown } from "./markdown.ts";

/** Comments, declarations, scripts and styles. Each matches even unclosed, so the time is linear. */
const INVISIBLE = /<!--.*?(?:-->|$)|<[!?][^>]*>?|<(script|style)(?=[\s/>]).*?(?:<\/\1[^>]*>?|$)/;
/** A tag is skipped as a whole, since a quoted attribute may contain any of those. */
const INVISIBLE_OR_TAG = new RegExp(`${INVISIBLE.source}|(<[a-z](?:="[^"]*"|='[^']*'|[^>])*>?)`, "gis");
const ANY_MARKUP = new RegExp(`${INVISIBLE.source}|<[/a-z][^>]*>?`, "gis");

/** Absolute links and indentation can make a page far longer than its HTML. */
const MAX_MARKDOWN_LENGTH = 10_000_000;

/** Undefined if the page is too slow, too deep or too long to convert. */
export function markdownWithin(ms: number, html: string, url: URL): string | undefined {
  try {
    const markdown = withinTime(ms, () => htmlToMarkdown(html.replace(INVISIBLE_OR_TAG, "$2"), url));
    return markdown !== undefined && markdown.length <= MAX_MARKDOWN_LENGTH ? markdown : undefined;
  } catch (error) {
    if (types.isNativeError(error) && error.name === "RangeError") return undefined;
    throw error;
  }
}

export function stripMarkup(html: string): string {
  const text = html.replace(ANY_MARKUP, " ");
  return text.replace(/\s+/g, (gap) => (gap.includes("\n") ? "\n" : " ")).trim();
}
