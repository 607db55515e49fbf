// `cancel`.
import { setTimeout as sleep } from "node:timers/promises";
import { isOpen } from "../../../model/turn.ts";
import { LawfulError } from "../../errors.ts";
import { findSession } from "../../journal/find.ts";
import type { SessionRow, Store } from "../../journal/store.ts";
import type { Loop } from "../../loop/loop.ts";
import { restore } from "../../loop/restore.ts";
import type { Host } from "../../session/runtime.ts";
import { unattendedLoop } from "../../session/unattended.ts";
import { print, printJson } from "../output.ts";
import { type JsonFlag, withEngine } from "../stored.ts";
import { servedSession } from "./owner.ts";

/** For a session that nobody has open. It needs no key and no directory, and starts nothing. */
async function cancelStored(host: Host, store: Store, { id, phase, parentId }: SessionRow): Promise<boolean> {
  if (await store.isOwned(id)) {
    const fix =
      parentId === null ? "send that process SIGINT, as Ctrl-C does" : `cancel its parent, ${parentId}`;
    throw new LawfulError("session_owned", `${id} is open in a process that takes no orders for it; ${fix}`);
  }
  if (!isOpen(phase) && phase !== "interrupted") return false;

  const ownership = await store.own(id);
  let loop: Loop | undefined;
  try {
    const owned = await findSession(store, id);
    loop = unattendedLoop(
      host,
      store,
      { ...owned, epoch: ownership.epoch },
      await restore(store, owned, () => {}),
    );
    await loop.submit(() => ({ type: "open" }));
    await loop.submit(() => ({ type: "cancel" }));
    // A child's job ends when its grace has passed, which the rules bound.
    while (isOpen(loop.state.phase)) await loop.submit(() => null).then(() => sleep(20));
    return true;
  } finally {
    loop?.halt(null);
    await ownership.release();
  }
}

export function cancel(reference: string, { json }: JsonFlag): Promise<number> {
  return withEngine(async (engine) => {
    const { store, row } = await engine.find(reference);
    const served = await servedSession(store, row.id);
    const cancelled =
      served === null
        ? await cancelStored(engine.host, store, row)
        : (await served.post<{ status: string }>("/cancel")).status === "cancelled";
    if (json) printJson({ type: "cancel", session_id: row.id, cancelled });
    else print(cancelled ? `Cancelled the turn of ${row.id}.` : `There is nothing to cancel in ${row.id}.`);
    return 0;
  });
}
