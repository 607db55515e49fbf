// The model and the settings that a server gives every session.
import type { Layer } from "../../base/settings/check.ts";
import { givenLayer, layersOnDisk, mergeLayers, resolveScriptPath } from "../../base/settings/layers.ts";
import { assemblePlan } from "../../session/assemble.ts";

/**
 * Checks --model and --set at startup, rather than at the first request. The model is undefined only if the
 * home's settings name none either. The home must exist.
 */
export async function checkedDefaults(
  asked: { model: string | undefined; settings: Layer },
  home: string,
  env: NodeJS.ProcessEnv,
): Promise<{ model: string | undefined; settings: Layer }> {
  const settings = givenLayer(asked.settings);
  // Whether these two suit a session depends on its directory.
  const { transport, verify: _verify, ...chosen } = mergeLayers(layersOnDisk(home, home), settings);
  if (transport) chosen.sandbox = "off";
  const named = asked.model ?? chosen.model;
  if (typeof named !== "string") return { model: undefined, settings };

  const model = resolveScriptPath(named, ".");
  const plan = await assemblePlan({ model, cwd: home, chosen, mounts: [], vault: new Map() }, {}, env, null);
  for (const provider of plan.providers.values()) provider.close();
  return { model, settings };
}
