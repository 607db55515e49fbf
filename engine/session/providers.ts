// A session's providers, behind the process's rate limiters and with their tokens masked.

import { rateLimited } from "../adapters/providers/rate-limiter.ts";
import type { Clock } from "../base/clock.ts";
import type { Secrets } from "../base/secrets/secrets.ts";
import type { Provider } from "../core/provider.ts";

interface ProviderDeps {
  clock: Clock;
  secrets: Secrets;
  onRateLimit(model: string, waitMs: number): void;
}

export function sessionProviders(
  planned: ReadonlyMap<string, Provider>,
  { clock, secrets, onRateLimit }: ProviderDeps,
): Map<string, Provider> {
  const onToken = (token: string): void => secrets.addNamed("token", token);
  return new Map(
    [...planned].map(([model, provider]): [string, Provider] => {
      const limited = rateLimited(provider, clock, (waitMs) => onRateLimit(model, waitMs));
      return [
        model,
        { send: (attempt) => limited.send({ ...attempt, onToken }), close: () => provider.close() },
      ];
    }),
  );
}
