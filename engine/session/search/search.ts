// Finds a text across the sessions of a home.

import { accessSync, constants } from "node:fs";
import {
  type PassageKind,
  removeSearchIndex,
  SearchIndex,
  searchIndexFile,
} from "../../adapters/sqlite/search-index.ts";
import { badInput, LawfulError } from "../../base/errors.ts";
import { makePrivateFolder } from "../../base/home.ts";
import { checkOptionNames } from "../../base/options.ts";
import { oneLine } from "../../base/text.ts";
import type { StoreLocation } from "../../core/source.ts";
import type { SessionRow, Store } from "../../core/store.ts";
import type { SessionFilter } from "../listing.ts";
import { type DamagedSession, updateIndex } from "./update.ts";

const DEFAULT_LIMIT = 200;
const MAX_LIMIT = 100_000;
const MAX_TEXT_LENGTH = 1000;
/** Characters shown on each side of a match. */
const CONTEXT = 80;
const KINDS: readonly PassageKind[] = ["message", "reply", "call", "result", "change"];

export interface SearchOptions extends SessionFilter {
  /** Only in these kinds of text. `change` is the path of a changed file. */
  kinds?: readonly PassageKind[] | undefined;
  limit?: number | undefined;
  /** Counts the sessions that must first be indexed. */
  onProgress?: ((done: number, total: number) => void) | undefined;
}

export interface SearchMatch {
  type: "match";
  session_id: string;
  name: string | null;
  sequence: number;
  kind: PassageKind;
  /** The match, with some of its line on each side. */
  text: string;
}

export interface SearchResult {
  /** By session, newest first, and then in order. */
  matches: SearchMatch[];
  /** Whether there are more than the limit. */
  more: boolean;
  /** These were searched only up to their damage. */
  damaged: DamagedSession[];
}

export function checkSearch(text: unknown, options: SearchOptions): void {
  checkOptionNames("search", options, ["status", "since", "cwd", "model", "kinds", "limit", "onProgress"]);
  const { kinds = [], limit = DEFAULT_LIMIT } = options;
  if (typeof text !== "string" || text.trim() === "" || text.length > MAX_TEXT_LENGTH || text.includes("\0"))
    throw badInput(`give a text of 1 to ${MAX_TEXT_LENGTH} characters to search for`);
  if (!Number.isInteger(limit) || limit < 1 || limit > MAX_LIMIT)
    throw badInput(`the limit must be a whole number from 1 to ${MAX_LIMIT}`);
  if (!Array.isArray(kinds) || kinds.some((kind) => !KINDS.includes(kind)))
    throw badInput(`the kinds of text are ${KINDS.join(", ")}`);
}

function excerptOf(text: string, { index, 0: found }: RegExpExecArray): string {
  const end = index + found.length;
  const before = text.slice(Math.max(index - CONTEXT - 1, 0), index).replace(/^[\s\S]*\n/, "");
  const after = text.slice(end, end + CONTEXT + 1).replace(/\n[\s\S]*/, "");
  const left = before.length > CONTEXT ? `…${before.slice(1)}` : before;
  const right = after.length > CONTEXT ? `${after.slice(0, -1)}…` : after;
  return oneLine(left + found + right).toWellFormed();
}

function findIn(
  index: SearchIndex,
  text: string,
  sessions: SessionRow[],
  { kinds, limit = DEFAULT_LIMIT }: SearchOptions,
): Omit<SearchResult, "damaged"> {
  const pattern = new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "iu");
  const ranks = new Map(sessions.map(({ id }, rank) => [id, rank]));
  const found: { rank: number; match: SearchMatch }[] = [];
  for (const { sessionId, sequence, kind, text: passage } of index.candidates(text)) {
    const rank = ranks.get(sessionId);
    const hit = rank === undefined || kinds?.includes(kind) === false ? null : pattern.exec(passage);
    if (rank === undefined || hit === null) continue;
    const name = sessions[rank]?.name ?? null;
    const match = {
      type: "match",
      session_id: sessionId,
      name,
      sequence,
      kind,
      text: excerptOf(passage, hit),
    } as const;
    if (found.push({ rank, match }) > limit) break;
  }
  const kept = found.slice(0, limit).reverse();
  kept.sort((one, other) => one.rank - other.rank || one.match.sequence - other.match.sequence);
  return { matches: kept.map(({ match }) => match), more: found.length > limit };
}

/** Null for a home that cannot be written, which is then indexed anew for each search. */
function indexFileFor(location: StoreLocation): string | null {
  try {
    makePrivateFolder(location.home);
    accessSync(location.home, constants.W_OK);
    return searchIndexFile(location);
  } catch {
    return null;
  }
}

/** `rows` are all the sessions, and `wanted` those to search. */
export async function searchSessions(
  {
    store,
    location,
    ...sessions
  }: { store: Store; location: StoreLocation; rows: SessionRow[]; wanted: SessionRow[] },
  text: string,
  options: SearchOptions,
): Promise<SearchResult> {
  async function searchWith(file: string | null): Promise<SearchResult> {
    const index = new SearchIndex(file);
    try {
      const damaged = await updateIndex(store, index, sessions, options.onProgress);
      return { ...findIn(index, text, sessions.wanted, options), damaged };
    } finally {
      index.close();
    }
  }
  const file = indexFileFor(location);
  try {
    return await searchWith(file);
  } catch (error) {
    if (error instanceof LawfulError || file === null) throw error;
    // The index is only a cache, so a damaged one is built again.
    removeSearchIndex(file);
    return searchWith(file);
  }
}
