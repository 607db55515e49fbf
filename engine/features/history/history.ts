// What query_history needs of the session's journal. Only events of the conversation's lineage are given.
import type { ToolImage } from "../../core/tool.ts";

export const HISTORY_TOOL = "query_history";

export interface Recalled {
  text: string;
  images: readonly ToolImage[];
}

export interface Match {
  sequence: number;
  /** What the event is, in a few words. */
  label: string;
  snippet: string;
  hasAllWords: boolean;
}

export interface Search {
  query: string;
  offset: number;
  limit: number;
}

export interface Found {
  /** The best first. */
  matches: Match[];
  total: number;
}

export interface History {
  /** Null unless the event is a message, a reply or a result. */
  recall(sequence: number, signal: AbortSignal): Promise<Recalled | null>;
  search(search: Search, signal: AbortSignal): Promise<Found>;
  close(): void;
}
