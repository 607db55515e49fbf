// Makes a monitor into the parts of an invariant on the small world.
import * as z from "zod";
import { BROKEN, type Broken, type Decided, follow, type Monitor } from "./monitor.ts";
import { openingOf, type Scene, type WorldStep } from "./world.ts";

/** The monitor's memory is the ghost. The invariant keeps `monitor`, so that a journal can be checked too. */
export function monitored<Memory>(says: string, monitor: Monitor<Memory>) {
  type Ghost = Memory | Broken;
  const after = (ghost: Ghost, decided: Decided | null): Ghost => {
    if (ghost === BROKEN || decided === null) return ghost;
    const followed = follow(monitor, ghost, decided);
    return "memory" in followed ? followed.memory : BROKEN;
  };
  return {
    says,
    monitor,
    ghost: z.custom<Ghost>(),
    start: (scene: Scene): Ghost => openingOf(scene).history.reduce<Ghost>(after, monitor.start),
    track: ({ ghost, step }: { ghost: Ghost; step: WorldStep }): Ghost => after(ghost, step.decided),
    holds: ({ ghost }: { ghost: Ghost }): boolean => ghost !== BROKEN,
  };
}
