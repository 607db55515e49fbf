// The real engine's side: its records as SQLite holds them, and its effects as they happened.
import { newId } from "../../engine/base/ids.ts";
import type { Effect } from "../rig/actions.ts";
import { EngineInstance } from "../rig/engine-instance.ts";
import { type Home, journalOf } from "../rig/home.ts";
import type { RigSettings } from "../rig/plan.ts";
import type { Side } from "./side.ts";

export async function engineSide(home: Home, settings: RigSettings): Promise<Side> {
  const id = newId("session");
  const observed: { position: number; effect: Effect }[] = [];
  const onEffect = (effect: Effect) =>
    observed.push({ position: instance.runtime.loop.head.position, effect });
  const newInstance = (): EngineInstance =>
    new EngineInstance({ ...home, id, settings, processes: true, onEffect });

  let instance = newInstance();
  await instance.begin();
  let recordsRead = instance.runtime.loop.head.position;

  return {
    async execute(command) {
      if (command.kind === "crash") {
        await instance.end();
        instance = newInstance();
        await instance.begin();
      } else if (command.kind === "pass") {
        await instance.pass(command.ms);
      } else {
        instance.perform(command);
        await instance.settle();
      }
      const links = (await journalOf(home, id)).slice(recordsRead);
      recordsRead += links.length;
      return links.map(({ record, texts }) => {
        const effects = observed.flatMap(({ position, effect }) =>
          position === record.position ? [effect] : [],
        );
        return { input: record.input, events: record.events, texts, effects };
      });
    },
    close: () => instance.end(),
  };
}
