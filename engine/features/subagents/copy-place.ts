import { workspacesFolder } from "../../base/home.ts";
import type { Runtime } from "../../session/runtime.ts";
import type { CopyPlace } from "./copies/place.ts";

export function copyPlaceOf(parent: Runtime, childId: string): CopyPlace {
  const { id, host, plan, views } = parent.parts;
  const member = views.childIndex.get(childId);
  return {
    source: plan.setup.cwd,
    folder: workspacesFolder(host.home, id, childId),
    home: host.home,
    generation: member?.mergedCopies ?? 0,
    mergedPaths: member?.mergedPaths ?? [],
    isProtected: (real) => parent.guard?.forbidsWrite(real) ?? false,
  };
}
