// What query_history needs of the session's journal. Only events of the conversation's lineage are given.
import type { ToolImage } from "../../core/tool.ts";

export const HISTORY_TOOL = "query_history";

export interface RecalledEvent {
  text: string;
  images: readonly ToolImage[];
}

export interface HistoryMatch {
  sequence: number;
  /** What the event is, in a few words. */
  label: string;
  snippet: string;
  hasAllWords: boolean;
}

export interface HistoryQuery {
  query: string;
  offset: number;
  limit: number;
}

export interface HistoryResults {
  /** The best first. */
  matches: HistoryMatch[];
  total: number;
}

export interface History {
  /** Null unless the event is a message, a reply or a result. */
  recall(sequence: number, signal: AbortSignal): Promise<RecalledEvent | null>;
  search(search: HistoryQuery, signal: AbortSignal): Promise<HistoryResults>;
  close(): void;
}
