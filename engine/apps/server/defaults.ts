// A server's --model and --set, checked once at its start rather than by its first caller.

import type { Layer } from "../../base/settings/check.ts";
import { anchoredModel, givenLayer, layersOnDisk, merged } from "../../base/settings/layers.ts";
import { planOf } from "../../session/assemble.ts";
import type { Services } from "./services.ts";

/** The model is undefined only if the home's settings name none either. The home must exist. */
export async function checkedDefaults(
  asked: { model: string | undefined; settings: Layer },
  home: string,
  env: NodeJS.ProcessEnv,
): Promise<Services["defaults"]> {
  const settings = givenLayer(asked.settings);
  // Whether these two suit a session depends on its directory.
  const { transport, verify: _verify, ...chosen } = merged(layersOnDisk(home, home), settings);
  if (transport) chosen.sandbox = "off";
  const named = asked.model ?? chosen.model;
  if (typeof named !== "string") return { model: undefined, settings };

  const model = anchoredModel(named, ".");
  const plan = await planOf({ model, cwd: home, chosen, mounts: [], vault: new Map() }, {}, env, null);
  for (const provider of plan.providers.values()) provider.close();
  return { model, settings };
}
