// Runs a seed's scenario once without faults, and then once for each point at which it could crash.
import Database from "better-sqlite3";
import { databaseFile } from "../../engine/adapters/sqlite/open.ts";
import { messageOf } from "../../engine/base/errors.ts";
import type { Store } from "../../engine/core/store.ts";
import { withHome } from "../rig/home.ts";
import { type Point, Run } from "./run.ts";

interface Tally {
  runs: number;
  crashes: Point[];
  eventTypes: Set<string>;
}

/** `spoil` plants a fault in the store, to show that the simulator would notice one. */
export function simulate(seed: number, spoil = (store: Store): Store => store): Promise<Tally> {
  return withHome(async ({ folder, store }) => {
    const tally: Tally = { runs: 0, crashes: [], eventTypes: new Set() };
    const home = { folder, store: spoil(store) };
    const reader = new Database(databaseFile(folder), { readonly: true });

    async function play(crashAt: number | null, expected?: Point): Promise<Run> {
      const run = new Run({ home, reader, seed, crashAt });
      try {
        const events = (await run.play()).flatMap(({ record }) => record.events);
        if (run.crashes[0] !== expected) throw new Error("the seed did not give the same run again");
        for (const { type } of events) tally.eventTypes.add(type);
      } catch (error) {
        const when =
          crashAt === null ? "with no crash" : `crashing at point ${crashAt} (${run.crashes.join(", ")})`;
        const again = `npm run simulate -- ${seed}`;
        throw new Error(`seed ${seed}, ${when}: ${messageOf(error)}\nTo see it again: ${again}`);
      }
      tally.runs += 1;
      tally.crashes.push(...run.crashes);
      return run;
    }

    try {
      const { points } = await play(null);
      for (const [index, point] of points.entries()) await play(index + 1, point);
      return tally;
    } finally {
      reader.close();
    }
  });
}
