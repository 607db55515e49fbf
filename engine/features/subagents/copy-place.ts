import { workspacesFolder } from "../../base/home.ts";
import type { CopyPlace } from "./copies/place.ts";
import type { Parent } from "./parent.ts";

export function copyPlaceOf(parent: Parent, childId: string): CopyPlace {
  const { id, cwd, home, children } = parent;
  const member = children.get(childId);
  return {
    source: cwd,
    folder: workspacesFolder(home, id, childId),
    home,
    generation: member?.mergedCopies ?? 0,
    mergedPaths: member?.mergedPaths ?? [],
    isProtected: parent.isProtected,
  };
}
