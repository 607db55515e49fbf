// `cancel`.

import { isOpen } from "../../../../model/turn/turn.ts";
import { LawfulError } from "../../../base/errors.ts";
import type { SessionRow, Store } from "../../../core/store.ts";
import { requestCancel } from "../../../session/cancel-request.ts";
import type { Host } from "../../../session/deps.ts";
import type { LocalEngine } from "../../../session/engine.ts";
import { withStoredSession } from "../../../session/journal-only-loop.ts";
import { print, printJson, printStderr } from "../output.ts";
import { type JsonFlag, withEngine } from "../sessions.ts";
import { servedSession } from "./owner.ts";

/** False if the turn is still open. */
function recordCancel(host: Host, store: Store, id: string): Promise<boolean> {
  return withStoredSession(host, store, id, async (loop) => {
    await loop.submit(() => ({ type: "cancel" }));
    return !isOpen(loop.state.phase);
  });
}

async function cancelStored(engine: LocalEngine, store: Store, row: SessionRow): Promise<boolean> {
  const { id, phase, parentId } = row;
  if (parentId === null && isOpen(phase) && (await store.isOwned(id))) {
    await requestCancel(store, engine.host.clock, row);
    const [after] = await store.find(id);
    if (after === undefined || after.phase === "cancelled" || after.phase === "stopping") return true;
    // The turn ended in another way first, or its process died.
    const isOver = !isOpen(after.phase) && after.phase !== "waiting";
    return !isOver && cancelStored(engine, store, after);
  }
  if (await store.isOwned(id)) {
    const fix =
      parentId === null ? "send that process SIGINT, as Ctrl-C does" : `cancel its parent, ${parentId}`;
    throw new LawfulError(
      "session_owned",
      `${id} is open in a process that takes no commands for it; ${fix}`,
    );
  }
  if (!isOpen(phase) && phase !== "interrupted" && phase !== "waiting") return false;
  if (await recordCancel(engine.host, store, id)) return true;
  try {
    // Its subagents must report and merge their work, which needs an open session.
    const session = await engine.openSession(id);
    await session.cancel().finally(() => session.close());
  } catch (error) {
    if (!(error instanceof LawfulError) || error.code !== "bad_input") throw error;
    printStderr(
      `Its subagents will report when it is next opened, which now fails: ${error.message}`,
      "warning",
    );
  }
  return true;
}

/** Whichever process has it. False if there was nothing to cancel. */
export async function cancelSession(engine: LocalEngine, store: Store, row: SessionRow): Promise<boolean> {
  const served = await servedSession(store, row.id);
  if (served === null) return cancelStored(engine, store, row);
  return (await served.post<{ status: string }>("/cancel")).status === "cancelled";
}

export function cancelCommand(reference: string, { json }: JsonFlag): Promise<number> {
  return withEngine(async (engine) => {
    const { store, row } = await engine.find(reference);
    const cancelled = await cancelSession(engine, store, row);
    if (json) printJson({ type: "cancel", session_id: row.id, cancelled });
    else print(cancelled ? `Cancelled the turn of ${row.id}.` : `There is nothing to cancel in ${row.id}.`);
    return 0;
  });
}
