// What the small worlds share: taking one input, and playing the opening of a scene.
import { decide } from "../../model/session/decide.ts";
import { evolve, NEW_SESSION } from "../../model/session/evolve.ts";
import { rewindTargetAt, trackJobEnds } from "../../model/session/rewind-target.ts";
import type { Config } from "../../model/session/schema/config.ts";
import type { Input } from "../../model/session/schema/inputs.ts";
import type { Decided } from "./monitor.ts";
import { TEXT, type World } from "./moves.ts";

export interface WorldStep<State = World> {
  state: State;
  /** Null for a move that cannot happen, or that the session does not see. */
  decided: Decided | null;
}

export interface Script<Move> {
  opening: Move[];
  /** A rewind goes back to the first event of this move of the opening. */
  target?: Move;
}

export interface Opened<State = World> {
  state: State;
  history: Decided[];
}

export const UNBORN: World = { session: NEW_SESSION, now: 0 };

export function creationOf(config: Config): Input {
  const setup = { model: config.model, cwd: "/", system: TEXT, tools: TEXT, settings: TEXT };
  return { type: "create", now: 0, name: null, setup, config, message: null };
}

export function take<State extends World>(world: State, input: Input | null): WorldStep<State> {
  if (input === null) return { state: world, decided: null };
  const events = decide(world.session, input);
  const session = events.reduce(evolve, world.session);
  const target = world.target && events.reduce(trackJobEnds, world.target);
  return {
    state: { ...world, session, now: input.now, ...(target && { target }) },
    decided: { before: world.session, input, events },
  };
}

export function played<State extends World, Move extends string>(
  created: WorldStep<State>,
  { opening, target }: Script<Move>,
  step: (world: State, move: Move) => WorldStep<State>,
): Opened<State> {
  let { state } = created;
  const history = created.decided ? [created.decided] : [];
  for (const move of opening) {
    const { state: after, decided } = step(state, move);
    if (after === state) throw new Error(`${move} is impossible in the opening ${opening.join(", ")}`);
    state = after;
    if (decided === null) continue;
    history.push(decided);
    const { before, events } = decided;
    if (move === target) state = { ...state, target: rewindTargetAt(before, events, before.sequence + 1) };
  }
  return { state, history };
}

/** The search need not watch a frozen world for changes, and a rule that changed one would throw. */
function frozen<Value>(value: Value): Value {
  if (typeof value !== "object" || value === null || Object.isFrozen(value)) return value;
  for (const part of Object.values(Object.freeze(value))) frozen(part);
  return value;
}

/** Every law searches the same traces, and a world never changes, so each step is taken once for all of them. */
export function remembering<Scene, State extends World, Move>(
  openingOf: (scene: Scene) => Opened<State>,
  takeMove: (world: State, move: Move) => WorldStep<State>,
) {
  const starts = new Map<Scene, State>();
  const steps = new WeakMap<State, Map<Move, WorldStep<State>>>();
  return {
    initial(scene: Scene): State {
      const world = starts.get(scene) ?? frozen(openingOf(scene).state);
      starts.set(scene, world);
      return world;
    },
    step(_: Scene, world: State, move: Move): WorldStep<State> {
      const known = steps.get(world) ?? new Map<Move, WorldStep<State>>();
      const taken = known.get(move) ?? takeMove(world, move);
      if (frozen(taken.state) !== world) steps.set(world, known.set(move, taken));
      return taken;
    },
  };
}
