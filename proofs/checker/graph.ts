// The states of one world and the steps between them. It grows as it is searched, and all laws share it.
import { abandonsWhatIsOwed, DUTIES, fulfils, mayRepeatForever } from "../../laws/session/worlds/fairness.ts";
import { nextAlarm, type World, type WorldState } from "../../laws/session/worlds/state.ts";
import { type Move, type Step, startOf, stepsFrom } from "../../laws/session/worlds/steps.ts";
import { CanonicalForm } from "./canonical.ts";
import { Hash } from "./hash.ts";
import { type Label, Labels } from "./labels.ts";
import { ORIGIN, type Renaming } from "./renaming.ts";

/** A world with more is taken to have no end. */
const MAX_STATES = 400_000;

/** The world cannot be searched, so no law has a verdict in it. */
export class BadWorld extends Error {}

export interface Edge {
  to: number;
  /** What takes the step's own ids, sequences and times to those of `to`. Null if it leaves the state as it is. */
  renaming: Renaming | null;
  /** Null if it has no events, or no law reads them. */
  label: Label | null;
  /** A bit for each of the DUTIES that it fulfils. */
  fulfilled: number;
  mayRepeat: boolean;
  abandons: boolean;
  error: string | undefined;
}

export interface GraphOptions {
  hasLabels: boolean;
  mostStates?: number | undefined;
  /** Called for each state that is expanded, to show that the search is alive. */
  onProgress?(): void;
}

export class Graph {
  readonly world: World<Move>;
  readonly form: CanonicalForm;
  readonly labels = new Labels();
  /** Renamed, and numbered in the order in which they were found. */
  readonly states: WorldState[] = [];
  readonly #options: GraphOptions;
  readonly #edges: (Edge[] | undefined)[] = [];
  readonly #duties: (number | undefined)[] = [];
  readonly #nodes = new Map<number, number>();
  readonly #renamings = new Map<number, Renaming>();
  readonly #hash = new Hash();
  #latest = { node: -1, steps: [] as Step[] };

  constructor(world: World<Move>, options: GraphOptions) {
    this.world = world;
    this.form = new CanonicalForm(world);
    this.#options = options;
    this.#reach(startOf(world, ORIGIN));
  }

  stateOf(node: number): WorldState {
    return this.states[node] as WorldState;
  }

  /** In the order of the node's edges. Records are too large to keep, so they are decided again for a second visit. */
  stepsOf(node: number): Step[] {
    if (this.#latest.node !== node) this.#latest = { node, steps: stepsFrom(this.world, this.stateOf(node)) };
    return this.#latest.steps;
  }

  edgesOf(node: number): Edge[] {
    this.#options.onProgress?.();
    return this.#edges[node] ?? this.#expand(node);
  }

  /** A bit for each of the DUTIES that the node waits for. */
  dutiesOf(node: number): number {
    const { session } = this.stateOf(node);
    return (
      this.#duties[node] ??
      DUTIES.reduce((bits, duty, index) => (duty.awaited(session) ? bits | (1 << index) : bits), 0)
    );
  }

  #expand(node: number): Edge[] {
    const from = this.stateOf(node);
    const owed = DUTIES.flatMap((duty, index) => {
      const awaited = duty.awaited(from.session);
      return awaited ? [{ duty, awaited, bit: 1 << index }] : [];
    });
    const edges = this.stepsOf(node).map(({ state, record, error }): Edge => {
      const { to, renaming } = state === from ? { to: node, renaming: null } : this.#reach(state);
      let fulfilled = 0;
      for (const { duty, awaited, bit } of owed)
        if (record && fulfils(record.input, duty, awaited, from.now)) fulfilled |= bit;
      return {
        to,
        renaming,
        label: this.#options.hasLabels && record?.events.length ? this.labels.of(record.events) : null,
        fulfilled,
        mayRepeat: record === null || mayRepeatForever(record),
        abandons: record !== null && abandonsWhatIsOwed(record),
        error,
      };
    });

    // Without such a move no run from here would be fair, and every `eventually` would hold for no reason.
    const unmet = owed.find(({ bit }) => !edges.some(({ fulfilled }) => fulfilled & bit));
    if (unmet && from.openingLeft === 0 && nextAlarm(from.session) > from.now)
      throw new BadWorld(`the world "${this.world.name}" lacks a move by which ${unmet.duty.says}`);
    this.#edges[node] = edges;
    this.#duties[node] = owed.reduce((bits, { bit }) => bits | bit, 0);
    return edges;
  }

  #reach(state: WorldState): { to: number; renaming: Renaming } {
    const { key, renaming } = this.form.read(state);
    let to = this.#nodes.get(key);
    if (to === undefined) {
      to = this.states.push(this.form.rename(state, renaming)) - 1;
      this.#nodes.set(key, to);
      this.#edges.push(undefined);
      this.#duties.push(undefined);
      const { mostStates = MAX_STATES } = this.#options;
      if (to >= mostStates)
        throw new BadWorld(`the world "${this.world.name}" has more than ${mostStates} states`);
    }
    return { to, renaming: this.#shared(renaming) };
  }

  /** Few renamings differ, so a law's memory is renamed once for many edges. */
  #shared(renaming: Renaming): Renaming {
    this.#hash.value(renaming.serials);
    this.#hash.value(renaming.sequences);
    this.#hash.add(renaming.now);
    const key = this.#hash.finish();
    const known = this.#renamings.get(key);
    if (known === undefined) this.#renamings.set(key, renaming);
    return known ?? renaming;
  }
}
