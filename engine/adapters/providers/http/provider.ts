// A provider over HTTP: its connection pool, and the token of its key command.
import { isKeyRefused } from "../../../../model/turn/failure.ts";
import { messageOf } from "../../../base/errors.ts";
import type { Attempt, AttemptOutcome, Provider } from "../../../core/provider.ts";
import { withKey } from "../endpoint.ts";
import { AttemptError, notSent, sanitizeMessage } from "../failures.ts";
import type { KeyCommand } from "../key-command.ts";
import { Exchange, type Route } from "./exchange.ts";
import { openPool, type Pool } from "./pool.ts";

interface TokenSource {
  command: KeyCommand;
  header: string;
}

export function httpProvider(route: Route, tokens: TokenSource | null): Provider {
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

  function exchange(attempt: Attempt, endpoint = route.endpoint): Promise<AttemptOutcome> {
    pool ??= openPool(endpoint.url, route.proxy);
    const opening = pool;
    return new Promise((resolve) => new Exchange({ ...route, endpoint }, attempt, resolve).start(opening));
  }

  /** A refused token may only have expired, so the request is sent once more if the command has another. */
  async function exchangeWithToken(
    attempt: Attempt,
    { command, header }: TokenSource,
  ): Promise<AttemptOutcome> {
    const sendWith = (token: string): Promise<AttemptOutcome> => {
      attempt.onToken?.(token);
      return exchange(attempt, withKey(route.endpoint, header, token));
    };
    try {
      const token = await command.token(attempt.signal);
      const outcome = await sendWith(token);
      if (outcome.kind === "reply" || !isKeyRefused(outcome.status)) return outcome;
      const fresh = await command.token(attempt.signal, token);
      return fresh === token ? outcome : await sendWith(fresh);
    } catch (error) {
      const kind = error instanceof AttemptError && error.kind !== "bad_call" ? error.kind : "auth";
      return notSent(kind, sanitizeMessage(messageOf(error), route.endpoint));
    }
  }

  return {
    async send(attempt) {
      inFlight += 1;
      const outcome = await (tokens === null ? exchange(attempt) : exchangeWithToken(attempt, tokens));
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
