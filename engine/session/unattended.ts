import type { Store } from "../journal/store.ts";
import { Loop, type LoopParts, type Standpoint } from "../loop/loop.ts";
import { Secrets } from "../secrets.ts";
import type { Host } from "./runtime.ts";

/** A loop with no effects, for inputs that only change the journal. */
export function unattendedLoop(
  { clock, env }: Pick<Host, "clock" | "env">,
  store: Pick<Store, "commit">,
  session: LoopParts["session"],
  from: Standpoint,
): Loop {
  const surroundings = {
    react: () => {},
    reportOf: () => undefined,
    funds: async () => undefined,
    halt: () => {},
  };
  return new Loop({ session, from, store, clock, hideSecrets: new Secrets(env).hide, surroundings });
}
