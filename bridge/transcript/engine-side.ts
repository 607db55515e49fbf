// The real engine's account: its records as SQLite holds them, and its effects as they were felt.
import { newId } from "../../engine/base/ids.ts";
import type { Effect } from "../rig/acts.ts";
import { type Home, journalOf } from "../rig/home.ts";
import { Life } from "../rig/life.ts";
import type { RigSettings } from "../rig/plan.ts";
import type { Side } from "./side.ts";

export async function engineSide(home: Home, settings: RigSettings): Promise<Side> {
  const id = newId("session");
  const felt: { position: number; effect: Effect }[] = [];
  const onEffect = (effect: Effect) => felt.push({ position: life.runtime.loop.head.position, effect });
  const newLife = (): Life => new Life({ ...home, id, settings, processes: true, onEffect });

  let life = newLife();
  await life.begin();
  let told = life.runtime.loop.head.position;

  return {
    async execute(command) {
      if (command.kind === "crash") {
        await life.end();
        life = newLife();
        await life.begin();
      } else if (command.kind === "pass") {
        await life.pass(command.ms);
      } else {
        life.perform(command);
        await life.settle();
      }
      const links = (await journalOf(home, id)).slice(told);
      told += links.length;
      return links.map(({ record, texts }) => {
        const effects = felt.flatMap(({ position, effect }) =>
          position === record.position ? [effect] : [],
        );
        return { input: record.input, events: record.events, texts, effects };
      });
    },
    close: () => life.end(),
  };
}
