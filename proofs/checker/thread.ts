// One thread of the checker. It is bundled with the model and the laws, and takes worlds until none is left.
import { parentPort, workerData } from "node:worker_threads";
import { lawsAmong } from "../../laws/exported.ts";
import { WORLDS } from "../../laws/session/worlds/worlds.ts";
import type { Eventually, SessionLaw } from "../../laws/session-law.ts";
import type { Policy } from "../../model/policies/definition.ts";
import { checkWorld, type WorldResult } from "./check-world.ts";
import { worldsUnder } from "./policies/session-worlds.ts";
import { type Assignment, PULSE } from "./shared.ts";

export interface ThreadMessage extends WorldResult {
  /** For each branch of model/session/, whether this thread has run it so far. */
  reached: Uint8Array;
}

/** A law that is exported twice is found under either name. */
function lawNamed<Law = SessionLaw | Eventually>(exports: Record<string, unknown>, name: string): Law {
  const found = Object.entries(exports)
    .flatMap((entry) => lawsAmong([entry]))
    .find((it) => it.name === name);
  if (found === undefined) throw new Error(`${name} is no law when its file is loaded again`);
  return found.value as Law;
}

export function serve(files: Record<string, unknown>[], reached: Uint8Array): void {
  const { laws, policies, worlds, stopsAtFirst, taken, shortest, pulse } = workerData as Assignment;
  const searches = laws.map(({ file, name }, index) => ({
    law: lawNamed(files[file] ?? {}, name),
    shortest: () => Atomics.load(shortest, index),
    onEnter(): void {
      pulse[PULSE.law] = index;
    },
  }));
  const onProgress = (): void => {
    pulse[PULSE.count] = (pulse[PULSE.count] as number) + 1;
    pulse[PULSE.law] = -1;
  };

  const inForce = policies.map(({ file, name }) => ({
    name,
    policy: lawNamed<Policy>(files[file] ?? {}, name),
  }));
  const known = inForce.length === 0 ? WORLDS : worldsUnder(inForce);
  for (;;) {
    const name = worlds[Atomics.add(taken, 0, 1)];
    const world = known.find((it) => it.name === name);
    if (world === undefined) return;
    const result = checkWorld(world, searches, { stopsAtFirst, onProgress });
    for (const [index, verdict] of result.verdicts.entries()) {
      if (verdict.kind !== "refuted") continue;
      const length = verdict.story.steps.length + (verdict.story.loop?.length ?? 0);
      // Another thread may lower it meanwhile. Then this only makes the search go a little further than it must.
      Atomics.store(shortest, index, Math.min(length, Atomics.load(shortest, index)));
    }
    parentPort?.postMessage({ ...result, reached } satisfies ThreadMessage);
  }
}
