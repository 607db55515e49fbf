import { workspacesFolder } from "../../base/home.ts";
import type { CopyLocation } from "./copies/layout.ts";
import type { ParentSession } from "./parent.ts";

export function copyLocationOf(parent: ParentSession, childId: string): CopyLocation {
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
