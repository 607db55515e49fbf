import { findSession } from "../adapters/store/find.ts";
import { Secrets } from "../base/secrets/secrets.ts";
import { Loop, type LoopDeps } from "../core/loop.ts";
import type { RestoredState } from "../core/restore.ts";
import { restore } from "../core/restore.ts";
import type { Store } from "../core/store.ts";
import type { Host } from "./deps.ts";

/** A loop with no effects, for inputs that only change the journal. */
export function journalOnlyLoop(
  { clock, env }: Pick<Host, "clock" | "env">,
  store: Pick<Store, "commit">,
  session: LoopDeps["session"],
  from: RestoredState,
): Loop {
  const hooks = {
    onCommit: () => {},
    reportOf: () => undefined,
    funds: async () => undefined,
    halt: () => {},
  };
  return new Loop({ session, from, store, clock, hideSecrets: new Secrets(env).hide, hooks });
}

/** Owns a stored session and recovers it from any crash, for `use` to record more. It needs no key and no directory. */
export async function withStoredSession<Result>(
  host: Host,
  store: Store,
  id: string,
  use: (loop: Loop) => Promise<Result>,
): Promise<Result> {
  const ownership = await store.own(id);
  let loop: Loop | undefined;
  try {
    const owned = await findSession(store, id);
    const from = await restore(store, owned, () => {});
    loop = journalOnlyLoop(host, store, { ...owned, epoch: ownership.epoch }, from);
    await loop.submit(() => ({ type: "open", rerunsJobs: true }));
    return await use(loop);
  } finally {
    // Cancels the timer of a subagent that was stopped. The next owner sets it again.
    loop?.halt(null);
    await ownership.release();
  }
}
