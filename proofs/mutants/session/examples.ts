// Searches a world once, without a mutant, for the steps in which a file of model/session/ does something new.
import type { World, WorldState } from "../../../laws/session/worlds/state.ts";
import type { Move } from "../../../laws/session/worlds/steps.ts";
import type { Bundle } from "./bundle.ts";
import type { Turn } from "./runs.ts";

export interface Example {
  /** The run that leads to its state. */
  turns: Turn[];
  /** What is tried there: a move, or the laws that are asked of a state. */
  move: Move | null | "state";
  /** The files that no earlier example takes the same way to the same events. */
  files: string[];
}

interface Visit {
  state: WorldState;
  earlier?: { visit: Visit; turn: Turn };
}

function turnsTo({ earlier }: Visit): Turn[] {
  return earlier === undefined ? [] : [...turnsTo(earlier.visit), earlier.turn];
}

function scrambled(number: number): number {
  const mixed = Math.imul(number + 1, 0x9e3779b1);
  return Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b) >>> 4;
}

/** States that a new example leads to go first, so that a search which `mostStates` cuts short still goes deep. */
export function examplesIn(
  { fileOfPlace }: Bundle,
  { runs, control }: ReturnType<Bundle["load"]>,
  world: World<Move>,
  mostStates: number,
): Example[] {
  const files = [...new Set(fileOfPlace)];
  const fileNumbers = fileOfPlace.map((file) => files.indexOf(file));
  const examples: Example[] = [];
  const known = new Map<string, Set<number>>();

  /** Whether what has just run is new. */
  function keep(visit: Visit, move: Example["move"], effects: string): boolean {
    const ways = new Float64Array(files.length);
    for (const outcome of control.outcomes) {
      const file = fileNumbers[outcome >> 1] as number;
      ways[file] = (ways[file] as number) + scrambled(outcome);
    }
    const seen = known.get(`${move} ${effects}`) ?? new Set();
    known.set(`${move} ${effects}`, seen);
    const changed = files.filter(
      (_, file) => ways[file] !== 0 && seen.size < seen.add(ways[file] as number).size,
    );
    if (changed.length > 0) examples.push({ turns: turnsTo(visit), move, files: changed });
    return changed.length > 0;
  }

  const keyOf = runs.keysOf(world);
  const keys = new Set<number>();
  const urgent: Visit[] = [{ state: runs.start(world).state }];
  const others: Visit[] = [];
  const queues = [urgent, others].map((visits) => ({ visits, taken: 0 }));
  for (let count = 0; count < mostStates; count++) {
    const queue = queues.find(({ visits, taken }) => taken < visits.length);
    if (queue === undefined) break;
    const visit = queue.visits[queue.taken++] as Visit;
    control.restart();
    runs.violationIn(world, visit.state);
    keep(visit, "state", visit.state.session.phase);
    for (const move of runs.movesIn(world, visit.state)) {
      const steps = runs.steps(world, visit.state, move) ?? [];
      const effects = steps
        .map(({ record }) => record?.events.map(({ type, next }) => [type, Object.keys(next)]))
        .join(";");
      const isNew = steps.length > 0 && keep(visit, move, `${visit.state.session.phase} ${effects}`);
      for (const [way, { state }] of steps.entries()) {
        if (state !== visit.state && keys.size < keys.add(keyOf(state)).size)
          (isNew ? urgent : others).push({ state, earlier: { visit, turn: [move, way] } });
      }
    }
  }
  return examples;
}
