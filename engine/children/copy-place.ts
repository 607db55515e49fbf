import { workspacesFolder } from "../home.ts";
import type { Runtime } from "../session/runtime.ts";
import type { CopyPlace } from "../workspace/copies/place.ts";

export function copyPlaceOf(
  { parts: { id, host, plan, views }, guard }: Runtime,
  childId: string,
): CopyPlace {
  const generation = views.roster.get(childId)?.mergedCopies ?? 0;
  return {
    source: plan.setup.cwd,
    folder: workspacesFolder(host.home, id, childId),
    home: host.home,
    generation,
    isProtected: (real) => guard?.forbidsWrite(real) ?? false,
  };
}
