// Runs every check. A check that throws does not stop the others.
import { Secrets } from "../../base/secrets/secrets.ts";
import { checkHome } from "./home.ts";
import { checkJournal } from "./journal.ts";
import { checkKeys } from "./keys.ts";
import { checkBash, checkBubblewrap, checkNode, checkPython } from "./programs.ts";
import { brokenBy, type CheckResult } from "./result.ts";
import { checkSandbox } from "./sandbox.ts";
import { checkSettings, settingsOrNone } from "./settings.ts";

type Results = Iterable<CheckResult | Promise<CheckResult>> | AsyncIterable<CheckResult>;

export async function* runChecks(
  home: string,
  cwd: string,
  env: NodeJS.ProcessEnv,
): AsyncGenerator<{ name: string } & CheckResult> {
  const settings = settingsOrNone(home, cwd);
  const { hide } = new Secrets(env);
  const checks: Record<string, () => Results> = {
    node: () => [checkNode()],
    bash: () => [checkBash(env)],
    keys: () => checkKeys(env),
    settings: () => checkSettings(home, cwd, env),
    python: () => [checkPython(home, settings, env)],
    sandbox: () => [checkSandbox(home, cwd, settings, env)],
    bubblewrap: () => [checkBubblewrap(settings, env)],
    home: () => checkHome(home),
    journal: () => checkJournal(home, env),
  };
  for (const [name, check] of Object.entries(checks)) {
    for await (const result of guarded(check)) yield { name, ...result, message: hide(result.message) };
  }
}

async function* guarded(check: () => Results): AsyncGenerator<CheckResult> {
  try {
    yield* check();
  } catch (error) {
    yield brokenBy(error, "remove that cause, and check again");
  }
}
