import type { Outcome, Provider } from "../types.ts";
import { Exchange, type Route } from "./exchange.ts";
import { openPool, type Pool } from "./pool.ts";

export function httpProvider(route: Route): Provider {
  let pool: Promise<Pool> | null = null;
  let inFlight = 0;
  let closed = false;

  function releaseIfDone(): void {
    if (!closed || inFlight > 0) return;
    pool?.then(
      (open) => open.destroy(),
      () => {}, // The attempts have already reported a pool that did not open.
    );
    pool = null;
  }

  return {
    async send(attempt) {
      inFlight += 1;
      pool ??= openPool(route.endpoint.url, route.proxy);
      const opening = pool;
      const outcome = await new Promise<Outcome>((resolve) => {
        new Exchange(route, attempt, resolve).start(opening);
      });
      inFlight -= 1;
      releaseIfDone();
      return outcome;
    },
    close() {
      closed = true;
      releaseIfDone();
    },
  };
}
