// Makes a monitor into the parts of an invariant on a small world.
import * as z from "zod";
import { BROKEN, type Broken, type Decided, follow, type Monitor } from "./monitor.ts";

/** The monitor's memory is the ghost. The invariant keeps `monitor`, so that a journal can be checked too. */
export function monitoredFrom<Scene>(openingOf: (scene: Scene) => { history: Decided[] }) {
  return <Memory>(says: string, monitor: Monitor<Memory>) => {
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
      track: ({ ghost, step }: { ghost: Ghost; step: { decided: Decided | null } }): Ghost =>
        after(ghost, step.decided),
      holds: ({ ghost }: { ghost: Ghost }): boolean => ghost !== BROKEN,
    };
  };
}

/** Breaks where any of them does, so that one search serves them all. */
export function allOf(monitors: readonly Monitor[]): Monitor<unknown[]> {
  const unbroken = (memories: unknown[]): unknown[] | Broken =>
    memories.includes(BROKEN) ? BROKEN : memories;
  return {
    start: monitors.map(({ start }) => start),
    see: (memories, ...seen) => unbroken(monitors.map((monitor, at) => monitor.see(memories[at], ...seen))),
    rest: (memories, decided) =>
      unbroken(
        monitors.map((monitor, at) => (monitor.rest ? monitor.rest(memories[at], decided) : memories[at])),
      ),
  };
}
