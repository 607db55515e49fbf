// What query_history needs of the session's journal.

export interface History {
  close(): void;
}
