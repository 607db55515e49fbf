import { workspacesFolder } from "../home.ts";
import type { Runtime } from "../session/runtime.ts";
import type { CopyPlace } from "../workspace/copies/place.ts";

export function copyPlaceOf({ parts: { id, host, plan } }: Runtime, childId: string): CopyPlace {
  return { source: plan.setup.cwd, folder: workspacesFolder(host.home, id, childId), home: host.home };
}
