// Audits many stored sessions, one at a time, so that memory does not grow with their number.
import { storedSource } from "../core/source.ts";
import type { LocalEngine } from "../session/engine.ts";
import type { SessionFilter } from "../session/listing.ts";
import type { Audit } from "./findings.ts";
import { auditJournal, type ReplayOptions } from "./replay.ts";

export interface SessionAudit extends Audit {
  session_id: string;
  name: string | null;
}

/** Newest first. A subagent is audited with its parent, and by itself only if the filter leaves the parent out. */
export async function* auditAll(
  engine: LocalEngine,
  filter: SessionFilter,
  options: ReplayOptions,
  onProgress?: (done: number, total: number) => void,
): AsyncGenerator<SessionAudit> {
  const { store, rows, wanted } = await engine.select(filter);
  const parents = new Map(rows.map(({ id, parentId }) => [id, parentId]));
  const ids = new Set(wanted.map(({ id }) => id));
  const isCovered = (id: string | null | undefined): boolean =>
    typeof id === "string" && (ids.has(id) || isCovered(parents.get(id)));
  const roots = wanted.filter(({ parentId }) => !isCovered(parentId));

  for (const [done, row] of roots.entries()) {
    if (store === null) return;
    onProgress?.(done, roots.length);
    const audit = await auditJournal(storedSource(store, row), options);
    // A session that was deleted meanwhile only looks damaged.
    if (audit.ok || (await store.find(row.id)).length > 0)
      yield { ...audit, session_id: row.id, name: row.name };
  }
}
