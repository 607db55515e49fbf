// Tests a canonical form. If merged states always have the same steps, with the same events, to states that merge
// again, then by induction they have the same futures.
import { isDeepStrictEqual } from "node:util";
import type { World, WorldState } from "../../laws/session/worlds/state.ts";
import { type Move, type Step, startOf, stepsFrom } from "../../laws/session/worlds/steps.ts";
import { WORLDS } from "../../laws/session/worlds/worlds.ts";
import { CanonicalForm } from "../../proofs/checker/canonical.ts";
import { ORIGIN } from "../../proofs/checker/renaming.ts";
import { dice } from "./scenes.ts";

export function worldNamed(name: string): World<Move> {
  const world = WORLDS.find((it) => it.name === name);
  if (world === undefined) throw new Error(`there is no world ${name}`);
  return world;
}

/** What may differ between merged states: durations, totals, and places in the journal. */
const REPORTED = /^(duration_ms|quiet_ms|iterations|usage|spend|used|to)$/;

/** Written apart from the checker's renaming: ids and sequences are numbered as the state and then its events show them. */
function futureOf(form: CanonicalForm, state: WorldState, steps: Step[]): unknown {
  const { session, target, children } = state;
  const ids = [
    session.turnId,
    ...Object.keys({ ...session.calls, ...session.jobs, ...session.nestedCalls }),
    ...children,
  ];
  const mail = [...new Set(Object.keys({ ...session.mail, ...target?.past.conversation.mail }))].map(Number);
  return steps.map(({ move, record, error, state: after }) => {
    const serials = ids.map((id) => id?.slice(-32));
    const shown = (key: string, value: unknown): unknown => {
      if (REPORTED.test(key)) return undefined;
      if (key === "delivered")
        return (value as number[]).map((it) =>
          it > session.sequence ? `+${it - session.sequence}` : mail.indexOf(it),
        );
      const [, prefix, serial] = /^([a-z]+)_(0[0-9a-f]{31})$/.exec(String(value)) ?? [];
      if (typeof value !== "string" || serial === undefined) return value;
      return `${prefix} ${serials.includes(serial) ? serials.indexOf(serial) : serials.push(serial) - 1}`;
    };
    const events = JSON.stringify(
      record?.events.map(({ type, rule, data }) => ({ type, rule, data })),
      shown,
    );
    return { move, error, waitedMs: after.now - state.now, events, next: form.read(after).key };
  });
}

/**
 * Walks at random with nothing renamed. Each state is compared with the first that had its key, in the renamed form
 * that the checker would search in its place.
 */
export function compareMerged(world: World<Move>, length: number, form = new CanonicalForm(world)) {
  const roll = dice(7);
  const futures = new Map<number, unknown>();
  let pairs = 0;
  let [state, restart] = [startOf(world, ORIGIN), startOf(world, ORIGIN)];
  for (let count = 0; count < length; count++) {
    const steps = stepsFrom(world, state);
    const { key, renaming } = form.read(state);
    if (futures.has(key)) pairs += 1;
    else {
      const renamed = form.rename(state, renaming);
      futures.set(key, futureOf(form, renamed, stepsFrom(world, renamed)));
    }
    const future = futureOf(form, state, steps);
    if (!isDeepStrictEqual(future, futures.get(key)))
      return { pairs, difference: { future, merged: futures.get(key) } };

    const onward = steps.filter((step) => step.state !== state);
    const next = onward[roll(onward.length)]?.state;
    if (state.openingLeft === 1 && next !== undefined) restart = next;
    state = next === undefined || (state.openingLeft === 0 && roll(60) === 0) ? restart : next;
  }
  return { pairs, difference: null };
}
