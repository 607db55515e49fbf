// The settings files, as a session that started here would read them.
import { existsSync } from "node:fs";
import path from "node:path";
import { checkedSandboxCwd } from "../../adapters/process/transports.ts";
import { openProvider } from "../../adapters/providers/index.ts";
import { messageOf } from "../../base/errors.ts";
import type { Layer } from "../../base/settings/check.ts";
import { layersOnDisk, settingsOnDisk } from "../../base/settings/layers.ts";
import type { Providers } from "../../base/settings/providers.ts";
import { Wrapper } from "../../base/settings/transport.ts";
import { broken, brokenBy, type CheckResult, note, ok } from "./result.ts";

/** For the other checks, which use the defaults if a file is broken. */
export function settingsOrNone(home: string, cwd: string): Layer {
  try {
    return layersOnDisk(home, cwd);
  } catch {
    return {};
  }
}

function* checkModels(
  { model, fallbackModels, providers }: Layer,
  env: NodeJS.ProcessEnv,
): Generator<CheckResult> {
  for (const name of [model, fallbackModels].flat().filter((it) => typeof it === "string")) {
    try {
      openProvider(name, env, providers as Providers | undefined).close();
    } catch (error) {
      yield broken(
        `the model ${name} cannot be used (${messageOf(error)})`,
        "do that, or name another model",
      );
    }
  }
}

export function* checkSettings(home: string, cwd: string, env: NodeJS.ProcessEnv): Generator<CheckResult> {
  const files = new Set([path.join(home, "settings.json"), path.join(cwd, ".lawful", "settings.json")]);
  const present = [...files].filter((file) => existsSync(file));
  try {
    const { layer: settings, warnings } = settingsOnDisk(home, cwd);
    yield ok(present.length === 0 ? "no file, so the defaults apply" : `read ${present.join(" and ")}`);
    for (const warning of warnings) yield note(warning, "or take it out of the project's file");
    yield* checkModels(settings, env);
    for (const file of [settings.extensions].flat().filter((it) => typeof it === "string")) {
      if (!existsSync(file))
        yield broken(`the extension ${file} does not exist`, "correct the setting extensions");
    }
    for (const file of [settings.laws].flat().filter((it) => typeof it === "string")) {
      if (!existsSync(file))
        yield broken(`the file of policies ${file} does not exist`, "correct the setting laws");
    }
    const { data: wrapper } = Wrapper.safeParse(settings.transport);
    if (wrapper !== undefined) checkedSandboxCwd(wrapper, cwd, env);
  } catch (error) {
    yield brokenBy(error, `correct ${present.join(" or ")}`);
  }
}
