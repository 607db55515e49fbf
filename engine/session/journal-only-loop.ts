import { Secrets } from "../base/secrets/secrets.ts";
import { Loop, type LoopDeps } from "../core/loop.ts";
import type { RestoredState } from "../core/restore.ts";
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
