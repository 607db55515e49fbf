// The Python kernel, and the tool that runs its cells.

import { type Feature, withServices } from "../../core/feature.ts";
import type { Tool } from "../../core/tool.ts";
import { type PythonServices, python } from "./python-tool.ts";

export const PYTHON_TOOLS: readonly Tool<PythonServices>[] = [python];

export function pythonFeature(services: PythonServices): Feature {
  return {
    tools: withServices(PYTHON_TOOLS, services),
    close: (force) => services.kernel.close(force),
    abandon: () => services.kernel.close(AbortSignal.abort()),
  };
}
