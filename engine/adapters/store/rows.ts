import type { Head } from "../../core/record.ts";
import type { SessionRow } from "../../core/store.ts";

/** How many records a store gives at a time. */
export const PAGE_RECORDS = 128;

/** A session as a table has it. */
export type RawSessionRow = Omit<SessionRow, "head" | "gist"> &
  Head & { gist: string | null; imported: number | boolean };

export function toSessionRow({
  position,
  sequence,
  hash,
  gist,
  imported,
  ...row
}: RawSessionRow): SessionRow {
  return {
    ...row,
    ...(Boolean(imported) && { isImported: true }),
    ...(gist !== null && { gist: JSON.parse(gist) }),
    head: { position, sequence, hash },
  };
}

/** A commit raises a position, a deletion lowers the count, and a new session is the newest. */
export function sessionsVersionOf(table: string): string {
  const live = `FROM ${table} WHERE deleted IS NULL`;
  return `
    SELECT count(*) AS sessions, sum(position) AS records, (SELECT head ${live} ORDER BY number DESC LIMIT 1) AS newest
    ${live}`;
}
