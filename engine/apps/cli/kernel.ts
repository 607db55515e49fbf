// `lawful kernel install`.
import { constants } from "node:os";
import path from "node:path";
import { kernelPaths, resolveHome } from "../../base/home.ts";
import { KernelSettings } from "../../base/settings/kernel.ts";
import { givenLayer, layerOfFlags, layersOnDisk, mergeLayers } from "../../base/settings/layers.ts";
import { KernelMissing } from "../../features/python/setup/failure.ts";
import { type KernelEnvironment, setUpKernel } from "../../features/python/setup/setup.ts";
import { print, printJson, printStderr } from "./output.ts";
import type { JsonFlag } from "./sessions.ts";

export interface InstallFlags extends JsonFlag {
  check?: boolean;
  requirements?: string;
  set?: string[];
}

function givenSettings({ set = [], requirements }: InstallFlags): KernelSettings {
  const own = requirements === undefined ? {} : { kernel: { requirements } };
  return KernelSettings.parse(givenLayer(mergeLayers(layerOfFlags(set), own)).kernel ?? {});
}

function report(
  { python, requirements, venv, wasBuilt }: KernelEnvironment,
  home: string,
  { json }: JsonFlag,
): void {
  const version = python.version.join(".");
  if (json) {
    printJson({
      type: "kernel",
      ready: true,
      python: python.program,
      version,
      requirements,
      venv,
      built: wasBuilt,
    });
    return;
  }
  print(`Python ${version}: ${python.program}`);
  if (venv === null) {
    print("The kernel is ready, and needs nothing installed.", "good");
    print(
      `To give it packages, list them with their hashes in ${kernelPaths(home).defaultRequirements}, and run "lawful kernel install".`,
    );
    return;
  }
  print(`Requirements: ${requirements}\nVenv: ${venv}`);
  print(
    wasBuilt ? "Installed. The kernel is ready." : "The kernel is ready; nothing was downloaded.",
    "good",
  );
}

/** A flag's value applies to later sessions only if a venv was built and the settings do not name another. */
function warnOfUnkept(
  given: KernelSettings,
  stored: KernelSettings,
  { venv }: KernelEnvironment,
  home: string,
): void {
  for (const key of ["python", "requirements"] as const) {
    const isKept = stored[key] === undefined ? venv !== null : stored[key] === given[key];
    if (given[key] === undefined || isKept) continue;
    const file = path.join(home, "settings.json");
    printStderr(
      `Sessions will not use ${given[key]} until you set kernel.${key} to it in ${file}.`,
      "warning",
    );
  }
}

export async function installKernelCommand(flags: InstallFlags): Promise<number> {
  const { env } = process;
  const home = resolveHome(undefined, env);
  const stored = KernelSettings.parse(layersOnDisk(home, process.cwd()).kernel ?? {});
  const given = givenSettings(flags);

  const stop = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"] as const)
    process.once(name, () => stop.abort(128 + constants.signals[name]));
  const options = {
    home,
    env,
    settings: { ...stored, ...given },
    signal: stop.signal,
    onProgress: printStderr,
  };

  try {
    const environment = await setUpKernel(flags.check ? "check" : "install", options);
    report(environment, home, flags);
    if (!flags.check) warnOfUnkept(given, stored, environment, home);
    return 0;
  } catch (error) {
    if (stop.signal.aborted) return stop.signal.reason;
    if (!(error instanceof KernelMissing)) throw error;
    if (flags.json) printJson({ type: "kernel", ready: false, lacks: error.lack, message: error.message });
    printStderr(`lawful: ${error.message}`);
    return 1;
  }
}
