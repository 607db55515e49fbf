// Turns HTML into text within a time limit, whatever it holds.
import { types } from "node:util";
import { withinTime } from "../../base/timeout.ts";
import { markdownOf } from "./markdown.ts";

/** Comments, declarations, scripts and styles. Each matches even unclosed, so the time is linear. */
const UNSEEN = /<!--.*?(?:-->|$)|<[!?][^>]*>?|<(script|style)(?=[\s/>]).*?(?:<\/\1[^>]*>?|$)/;
/** A tag is passed over whole, as a quoted value may hold any of those. */
const UNSEEN_OR_TAG = new RegExp(`${UNSEEN.source}|(<[a-z](?:="[^"]*"|='[^']*'|[^>])*>?)`, "gis");
const ANY_MARKUP = new RegExp(`${UNSEEN.source}|<[/a-z][^>]*>?`, "gis");

/** Absolute links and indentation can make a page far longer than its HTML. */
const MAX_MARKDOWN_LENGTH = 10_000_000;

/** Undefined if the page is too slow, too deep or too long to convert. */
export function markdownWithin(ms: number, html: string, url: URL): string | undefined {
  try {
    const markdown = withinTime(ms, () => markdownOf(html.replace(UNSEEN_OR_TAG, "$2"), url));
    return markdown !== undefined && markdown.length <= MAX_MARKDOWN_LENGTH ? markdown : undefined;
  } catch (error) {
    if (types.isNativeError(error) && error.name === "RangeError") return undefined;
    throw error;
  }
}

export function withoutMarkup(html: string): string {
  const text = html.replace(ANY_MARKUP, " ");
  return text.replace(/\s+/g, (gap) => (gap.includes("\n") ? "\n" : " ")).trim();
}
