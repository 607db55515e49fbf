// Runs a seed's scenario with crashes, and checks each run.

import Database from "better-sqlite3";
import { databaseFile } from "../../engine/adapters/sqlite/open.ts";
import { messageOf } from "../../engine/base/errors.ts";
import type { Store } from "../../engine/core/store.ts";
import { withHome } from "../rig/home.ts";
import { Dice } from "./dice.ts";
import { type Point, Run } from "./run.ts";

export interface Tally {
  runs: number;
  crashes: Point[];
  eventTypes: Set<string>;
}

/** Plays one run, and throws if anything was wrong with it. `expected` is the point of its first crash, if known. */
type Play = (crashAt: number | null, laterCrashOdds: number, expected?: Point) => Promise<Run>;

const SWEEP_ODDS = 20;
const RANDOM_ODDS = [2, 3, 5, 10];

function tallied(
  seed: number,
  again: string,
  wrap: (store: Store) => Store,
  runs: (play: Play) => Promise<unknown>,
): Promise<Tally> {
  return withHome(async ({ folder, store }) => {
    const tally: Tally = { runs: 0, crashes: [], eventTypes: new Set() };
    const home = { folder, store: wrap(store) };
    const reader = new Database(databaseFile(folder), { readonly: true });

    const play: Play = async (crashAt, laterCrashOdds, expected) => {
      const run = new Run({ home, reader, seed, crashAt, laterCrashOdds });
      try {
        const events = (await run.play()).flatMap(({ record }) => record.events);
        if (expected !== undefined && run.crashes[0] !== expected)
          throw new Error("the seed did not give the same run again");
        for (const { type } of events) tally.eventTypes.add(type);
      } catch (error) {
        const when =
          crashAt === null ? "with no crash" : `crashing at point ${crashAt} (${run.crashes.join(", ")})`;
        throw new Error(
          `seed ${seed}, ${when}: ${messageOf(error)}\nTo see it again: npm run simulate -- ${again}`,
        );
      }
      tally.runs += 1;
      tally.crashes.push(...run.crashes);
      return run;
    };

    await runs(play).finally(() => reader.close());
    return tally;
  });
}

/**
 * Runs the scenario once without faults, and then once for each point at which it could crash. `wrap` plants a
 * fault in the store, to show that the simulator would notice one.
 */
export function simulate(seed: number, wrap = (store: Store): Store => store): Promise<Tally> {
  return tallied(seed, `${seed}`, wrap, async (play) => {
    const { points } = await play(null, SWEEP_ODDS);
    for (const [index, point] of points.entries()) await play(index + 1, SWEEP_ODDS, point);
  });
}

/** Runs the scenario a few times with crashes at random points, from every other point to every tenth. */
export function crashAtRandom(seed: number): Promise<Tally> {
  const dice = new Dice(`first crash ${seed}`);
  return tallied(
    seed,
    `--random ${seed}`,
    (store) => store,
    async (play) => {
      for (const odds of RANDOM_ODDS) await play(1 + dice.below(20), odds);
    },
  );
}
