// Whether a session's commands can be confined here.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { chooseConfinement } from "../../adapters/sandbox/choose.ts";
import { isSandboxed, type Sandboxed } from "../../adapters/sandbox/folders.ts";
import { planSandbox } from "../../adapters/sandbox/plan.ts";
import type { Layer } from "../../base/settings/check.ts";
import { sandboxDefault } from "../../base/settings/sandbox.ts";
import { Settings } from "../../base/settings/schema.ts";
import { describeSandbox, describeSandboxGaps } from "../../views/transcript/sandbox-text.ts";
import { type CheckResult, ok } from "./result.ts";

const NEVER = new AbortController().signal;

function planned(
  confinement: Sandboxed,
  settings: Settings,
  cwd: string,
  home: string,
  env: NodeJS.ProcessEnv,
) {
  const [folder, artifacts, workspaces] = ["session", "artifacts", "copies"].map((it) =>
    path.join(home, it),
  ) as [string, string, string];
  const request = { cwd, home, folder, env, settings, confinement };
  return planSandbox(request, { artifacts, workspaces, isInherited: () => false }, { PATH: env.PATH })
    .sandbox;
}

/** Runs a command as a session would, with a scratch directory and home. */
async function tryCommand(confinement: Sandboxed, settings: Settings, env: NodeJS.ProcessEnv): Promise<void> {
  const [cwd, home] = ["directory", "home"].map((it) =>
    mkdtempSync(path.join(tmpdir(), `lawful-${it}-`)),
  ) as [string, string];
  try {
    const sandbox = planned(confinement, { ...settings, writableFolders: [] }, cwd, home, env);
    await sandbox.run({ text: ":", onOutput() {}, stop: NEVER, force: NEVER }).finally(() => sandbox.close());
  } finally {
    for (const folder of [cwd, home]) rmSync(folder, { recursive: true, force: true });
  }
}

/** It throws what would stop a run in `cwd`. */
export async function checkSandbox(
  home: string,
  cwd: string,
  layer: Layer,
  env: NodeJS.ProcessEnv,
): Promise<CheckResult> {
  const settings = Settings.parse({ ...sandboxDefault(env), ...layer });
  const confinement = await chooseConfinement(settings, cwd, env);
  const message = `commands run ${describeSandbox(confinement)}`;
  if (confinement.mechanism === "off")
    return {
      status: "note",
      message,
      fix: "outside a container of your own, unset LAWFUL_SANDBOX and the setting sandbox",
    };
  if (!isSandboxed(confinement)) return ok(message);

  planned(confinement, settings, cwd, home, env);
  await tryCommand(confinement, settings, env);
  const gaps = describeSandboxGaps(confinement);
  if (gaps === null) return ok(message);
  return { status: "note", message: `${message}; ${gaps}`, fix: "use Linux 7.1 or later, with Landlock on" };
}
