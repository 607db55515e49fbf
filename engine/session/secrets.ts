// All the secrets of a session. A new source of them is registered here.

import { addProviderSecrets, unsealProviders } from "../adapters/providers/secrets.ts";
import { badInput } from "../base/errors.ts";
import { holdsMask, Secrets } from "../base/secrets/secrets.ts";
import type { Plan } from "./plan.ts";

/** A subagent adds to its parent's, so that a whole tree masks the same values. */
export function sessionSecrets(plan: Plan, env: NodeJS.ProcessEnv, inherited?: Secrets): Secrets {
  const secrets = inherited ?? new Secrets(env, plan.setup.cwd);
  const providers = unsealProviders(plan.settings.providers, plan.mcp.vault);
  addProviderSecrets(secrets, providers, plan.providers.keys(), env);
  for (const server of plan.mcp.servers) secrets.addCredentials(server.credentials);
  return secrets.watch(plan.setup.cwd);
}

/** The journal masks a secret in a setting, and a masked command must not run in place of the user's. */
export function checkNotMasked({ settings }: Plan, given: object = {}): void {
  for (const key of ["verify", "transport"] as const) {
    if (!(key in given) && holdsMask(JSON.stringify(settings[key])))
      throw badInput(
        `the setting ${key} held a secret, which was not stored; give it again with --set ${key}=…`,
      );
  }
}
