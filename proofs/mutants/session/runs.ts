// Runs of a world, held to the session laws. It is bundled with the mutants, so it runs whichever one is on.
import { lawsAmong } from "../../../laws/exported.ts";
import { Broken, brokenInState, followRecord } from "../../../laws/session/follow.ts";
import type { World, WorldState } from "../../../laws/session/worlds/state.ts";
import { MOVES, type Move, type Step, startOf, stepsFrom } from "../../../laws/session/worlds/steps.ts";
import { WORLDS } from "../../../laws/session/worlds/worlds.ts";
import type { RecordLaw } from "../../../laws/session-law.ts";
import { CanonicalForm } from "../../checker/canonical.ts";
import { ORIGIN } from "../../checker/renaming.ts";
import { NO_MUTANT, type Switch } from "./switch.ts";

/** A move, and which of its ways was taken. Null stands for the next step of the opening. */
export type Turn = [move: Move | null, way: number];

/** A state, with each law's memory of the run that led to it. */
export interface Position {
  state: WorldState;
  memories: readonly unknown[];
}

export interface Violation {
  law: string;
  /** Whether the code threw or never returned, and so gave no events to judge. */
  throws: boolean;
}

const THROWS: Violation = { law: "every_input_is_decided", throws: true };

export class Runs {
  readonly worlds = WORLDS;
  readonly #laws: { name: string; law: RecordLaw }[];
  readonly #control: Switch;

  constructor(files: Record<string, unknown>[], control: Switch) {
    const laws = lawsAmong(files.flatMap(Object.entries).filter(([name]) => /^[a-z0-9_]+$/.test(name)))
      .map(({ name, value }) => ({ name, law: value as RecordLaw }))
      .filter(({ law }) => law.reads === "records");
    // An event that the journal would refuse is reported as that, whatever other law it breaks.
    this.#laws = laws.toSorted((a, b) => Number(b.name === THROWS.law) - Number(a.name === THROWS.law));
    this.#control = control;
    // The moves borrow some lookups. A mutant must not be caught by an input that only its own fault makes possible.
    for (const [name, move] of Object.entries(MOVES)) {
      const { choices } = move;
      if (!name.includes("alarm"))
        move.choices = (state, world) => control.with(NO_MUTANT, () => choices(state, world));
    }
  }

  start(world: World<Move>): Position {
    return { state: startOf(world, ORIGIN), memories: this.#laws.map(({ law }) => law.start) };
  }

  /** Gives states that count as one the same number. */
  keysOf(world: World<Move>): (state: WorldState) => number {
    const form = new CanonicalForm(world);
    return (state) => form.read(state).key;
  }

  movesIn(world: World<Move>, state: WorldState): (Move | null)[] {
    return state.openingLeft > 0 ? [null] : world.moves;
  }

  /** The ways in which a move can go, or null if the alarms or a rewind's target cannot be worked out. */
  steps(world: World<Move>, state: WorldState, move: Move | null): Step[] | null {
    this.#control.restart();
    try {
      const steps = stepsFrom(move === null ? world : { ...world, moves: [move] }, state);
      // An opening that no longer fits is the world's failure, and breaks no law.
      return steps.filter(({ record, error }) => record !== null || error === undefined);
    } catch {
      return null;
    }
  }

  violationIn(world: World<Move>, { session, now }: WorldState): Violation | null {
    if (session.config === null) return null;
    for (const { name, law } of this.#laws) {
      const broken =
        law.holdsInState && law.worlds?.includes(world.name) !== false && brokenInState(law, session, now);
      if (broken) return { law: name, throws: broken.reason.startsWith("it throws") };
    }
    return null;
  }

  take(world: World<Move>, from: Position, { state, record, error }: Step): Position | Violation {
    if (error !== undefined) return THROWS;
    const memories = [...from.memories];
    for (const [at, { name, law }] of this.#laws.entries()) {
      if (record === null || law.worlds?.includes(world.name) === false) continue;
      memories[at] = followRecord(law, memories[at], record);
      if (memories[at] instanceof Broken) return { law: name, throws: false };
    }
    return this.violationIn(world, state) ?? { state, memories };
  }

  /** Null if the move cannot go that way. */
  turn(world: World<Move>, from: Position, [move, way]: Turn): Position | Violation | null {
    const steps = this.steps(world, from.state, move);
    if (steps === null) return THROWS;
    return steps[way] === undefined ? null : this.take(world, from, steps[way]);
  }

  /** The first violation in a run from the session's creation. */
  violationAlong(worldName: string, turns: readonly Turn[]): Violation | null {
    const world = this.worlds.find(({ name }) => name === worldName) as World<Move>;
    let position = this.start(world);
    for (const turn of turns) {
      const next = this.turn(world, position, turn);
      if (next === null || "law" in next) return next;
      position = next;
    }
    return null;
  }
}
