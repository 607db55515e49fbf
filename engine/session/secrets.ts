// All the secrets of a session. A new source of them is registered here.
import { Secrets } from "../secrets.ts";
import type { Plan } from "./plan.ts";

/** A subagent adds to its parent's, so that a whole tree masks the same values. */
export function sessionSecrets(plan: Plan, env: NodeJS.ProcessEnv, inherited?: Secrets): Secrets {
  const secrets = inherited ?? new Secrets(env);
  for (const server of plan.mcp.servers) secrets.addCredentials(server.credentials);
  return secrets.watch(plan.setup.cwd);
}
