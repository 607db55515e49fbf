// What the engine needs of a database for the small JSON documents that are kept beside the journals.

export type DocumentKind = "agent" | "profile" | "lodging" | "marker" | "policy_past" | "cancel_request";

export interface DocumentDraft<Body> {
  id: string;
  /** Unique among those of its kind, unless it is null. */
  name: string | null;
  /** Anything that JSON can carry. */
  body: Body;
}

export interface Document<Body> extends DocumentDraft<Body> {
  createdAt: string;
  updatedAt: string;
}

/** Each but an "agent" or a "marker" has its session's id, and is deleted with it. A "lodging" says how a server hosts it. */
export interface DocumentStore {
  /** Creates or replaces it. It rejects with "bad_input" if another has its name. */
  put<Body>(kind: DocumentKind, draft: DocumentDraft<Body>, at: Date): Promise<Document<Body>>;
  /** By id or by name. */
  get<Body>(kind: DocumentKind, reference: string): Promise<Document<Body> | null>;
  /** Oldest first. */
  list<Body>(kind: DocumentKind): Promise<Document<Body>[]>;
  remove(kind: DocumentKind, id: string): Promise<void>;
}
