// The sessions of a store: those that a crash left, and the chains of the latest.
import { isOpen } from "../../../model/turn/turn.ts";
import { counted } from "../../base/text.ts";
import { readJournal } from "../../core/read.ts";
import type { SessionRow, Store } from "../../core/store.ts";
import { brokenBy, type CheckResult, note, ok } from "./result.ts";

const CHAINS_CHECKED = 20;
const RECORDS_CHECKED = 5000;
const SESSIONS_NAMED = 5;

async function checkInterrupted(store: Store, rows: SessionRow[]): Promise<CheckResult> {
  const ids: string[] = [];
  // A subagent is resumed with its root, so only roots are listed.
  for (const { id, phase } of rows.filter(({ parentId }) => parentId === null)) {
    if ((isOpen(phase) || phase === "interrupted") && !(await store.isOwned(id))) ids.push(id);
  }
  if (ids.length === 0) return ok(`${counted(rows.length, "session")}, and none is interrupted`);
  const more = ids.length > SESSIONS_NAMED ? ` and ${ids.length - SESSIONS_NAMED} more` : "";
  return note(
    `interrupted: ${ids.slice(0, SESSIONS_NAMED).join(", ")}${more}`,
    'continue with "lawful resume SESSION", or end the turn with "lawful cancel SESSION"',
  );
}

/** Null if its hash chain is intact. */
async function damageIn(store: Store, row: SessionRow): Promise<CheckResult | null> {
  try {
    for await (const { record } of readJournal(store, row)) if (record.position >= RECORDS_CHECKED) break;
    return null;
  } catch (error) {
    const wasDeletedMeanwhile = (await store.find(row.id)).length === 0;
    return wasDeletedMeanwhile ? null : brokenBy(error, `see "lawful replay ${row.id}"`);
  }
}

export async function* checkRecentSessions(store: Store): AsyncGenerator<CheckResult> {
  const rows = await store.sessions();
  yield await checkInterrupted(store, rows);

  const latest = rows.toSorted((a, b) => b.updatedAt.localeCompare(a.updatedAt)).slice(0, CHAINS_CHECKED);
  let sound = 0;
  for (const row of latest) {
    const damage = await damageIn(store, row);
    if (damage === null) sound += 1;
    else yield damage;
  }
  const bound = `the latest ${CHAINS_CHECKED} sessions are read, each up to record ${RECORDS_CHECKED}`;
  if (sound > 0) yield ok(`the chain is sound in ${counted(sound, "session")} (${bound})`);
}
