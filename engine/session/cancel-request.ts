// Cancels a turn that another process runs, by leaving a request in the store.
import { setTimeout as sleep } from "node:timers/promises";
import { isOpen } from "../../model/turn/turn.ts";
import type { Clock } from "../base/clock.ts";
import { LawfulError } from "../base/errors.ts";
import type { SessionRow, Store } from "../core/store.ts";
import type { CancelRequest } from "./inbox.ts";

const CHECK_EVERY_MS = 100;
const TAKE_MS = 15_000;

/** Resolves once the turn has ended or its owner has gone, or else is still stopping when the wait ends. */
export async function requestCancel(store: Store, clock: Clock, { id, head }: SessionRow): Promise<void> {
  const body: CancelRequest = { seen: head.sequence };
  await store.documents.put("cancel_request", { id, name: null, body }, clock.wall());
  try {
    for (const deadline = performance.now() + TAKE_MS; ; await sleep(CHECK_EVERY_MS)) {
      const [row] = await store.find(id);
      if (row === undefined || !isOpen(row.phase) || !(await store.isOwned(id))) return;
      if (performance.now() < deadline) continue;
      if (row.phase === "stopping") return;
      throw new LawfulError(
        "session_owned",
        `the process that runs ${id} did not stop within ${TAKE_MS / 1000} s; send it SIGINT, as Ctrl-C does`,
      );
    }
  } finally {
    await store.documents.remove("cancel_request", id);
  }
}
