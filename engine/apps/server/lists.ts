// Every list in a reply has a bound.
import * as z from "zod";
import { queryCount } from "./api.ts";

const [USUAL_PAGE, MAX_PAGE] = [100, 1000];

export const MAX_LISTED = 10_000;
const MAX_LISTED_BYTES = 8 * 1024 * 1024;

export const PageQuery = z.object({
  search: z.string().max(256).optional(),
  offset: queryCount(0),
  limit: queryCount(1, MAX_PAGE),
});

export const Paging = z.object({
  total: z.int(),
  offset: z.int(),
  limit: z.int(),
  next_url: z.string().optional(),
  prev_url: z.string().optional(),
});

export function paginate<Item>(
  all: readonly Item[],
  { offset = 0, limit = USUAL_PAGE }: z.infer<typeof PageQuery>,
  requestUrl: string,
): { items: Item[]; paging: z.infer<typeof Paging> } {
  const urlFrom = (start: number): string => {
    const url = new URL(requestUrl);
    url.searchParams.set("offset", String(start));
    return url.href;
  };
  const paging = {
    total: all.length,
    offset,
    limit,
    ...(offset + limit < all.length && { next_url: urlFrom(offset + limit) }),
    ...(offset > 0 && { prev_url: urlFrom(Math.max(0, offset - limit)) }),
  };
  return { items: all.slice(offset, offset + limit), paging };
}

/** Whether each word of the search is in one of the texts, in any case. */
export function matchesSearch(texts: readonly (string | null | undefined)[], search = ""): boolean {
  const all = texts.join("\n").toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => all.includes(word));
}

/** Part of a journal: as many items as fit, and always one. */
export class ReplyList<Item> {
  /** Whether any was left out. */
  hasMore = false;
  readonly #most: number;
  readonly #kept: { item: Item; bytes: number }[] = [];
  #bytes = 0;

  constructor(most = MAX_LISTED) {
    this.#most = most;
  }

  get items(): Item[] {
    return this.#kept.map(({ item }) => item);
  }

  #isOver(): boolean {
    return this.#kept.length > this.#most || (this.#bytes > MAX_LISTED_BYTES && this.#kept.length > 1);
  }

  /** What does not fit is dropped from the start, which keeps the last, or from the end. */
  add(item: Item, keep: "first" | "last"): void {
    if (keep === "first" && this.hasMore) return;
    const bytes = Buffer.byteLength(JSON.stringify(item));
    this.#kept.push({ item, bytes });
    this.#bytes += bytes;
    while (this.#isOver()) {
      this.#bytes -= (keep === "first" ? this.#kept.pop() : this.#kept.shift())?.bytes ?? 0;
      this.hasMore = true;
    }
  }
}
