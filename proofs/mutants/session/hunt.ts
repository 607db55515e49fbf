// Looks for a run in which a mutant breaks a law. A difference from the original only says where to look.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import type { World } from "../../../laws/session/worlds/state.ts";
import type { Move, Step } from "../../../laws/session/worlds/steps.ts";
import type { Bundle, SessionMutant } from "./bundle.ts";
import { type Example, examplesIn } from "./examples.ts";
import type { Position, Turn, Violation } from "./runs.ts";
import { NO_MUTANT } from "./switch.ts";

const MOST_STATES = 3000;

/** In each world, for each mutant: how many differences are judged, and how many are followed further, and how far. */
const MOST_JUDGED = 60;
const MOST_WALKS = 6;
const WALK_LENGTH = 10;

export interface HuntOptions {
  /** A folder in which to keep each world's examples. */
  cache?: string;
  /** How much of each world is searched for examples. */
  mostStates?: number;
  onWorld?(world: string, survivors: number): void;
}

/** Numbers from 0 up to 1, the same for the same seed. */
function seededRandom(seed: number): () => number {
  let state = (seed % 2_147_483_646) + 1;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return (state - 1) / 2_147_483_646;
  };
}

function textOf(steps: Step[] | null): string {
  return JSON.stringify(
    steps?.map(({ record, state, error }) => [record?.input, record?.events, state, error]) ?? null,
    // It is large, and only ever passed on.
    (key, value) => (key === "config" ? undefined : value),
  );
}

class WorldHunt {
  readonly #original: ReturnType<Bundle["load"]>;
  readonly #world: World<Move>;
  readonly #positions = new Map<string, Position | null>();
  readonly #differences = new Map<SessionMutant, number>();

  constructor(original: ReturnType<Bundle["load"]>, world: World<Move>) {
    this.#original = original;
    this.#world = world;
  }

  /** Each of the candidates that runs in this example and is caught there, with the law that it breaks. */
  *catches({ turns, move }: Example, candidates: SessionMutant[]): Generator<[SessionMutant, Violation]> {
    const { runs, control } = this.#original;
    const from = this.#positionAfter(turns);
    if (from === null) return;
    control.restart();
    if (move === "state") runs.violationIn(this.#world, from.state);
    const steps = move === "state" ? [] : runs.steps(this.#world, from.state, move);
    const places = new Set(control.outcomes.map((outcome) => outcome >> 1));
    let expected: string | undefined;

    for (const mutant of candidates) {
      if (!places.has(mutant.place) || (this.#differences.get(mutant) ?? 0) >= MOST_JUDGED) continue;
      expected ??= textOf(steps);
      const rest = control.with(mutant.index, () =>
        this.#violatingTurns(mutant, from, move, expected as string),
      );
      const violation = rest && this.#confirmed(mutant, [...turns, ...rest]);
      if (violation) yield [mutant, violation];
    }
  }

  /** The mutant is run again from the session's creation, and the original must pass the same run. */
  #confirmed(mutant: SessionMutant, turns: Turn[]): Violation | null {
    const { runs, control } = this.#original;
    this.#positionAfter(turns);
    return control.with(mutant.index, () => runs.violationAlong(this.#world.name, turns));
  }

  /** Without a mutant. */
  #positionAfter(turns: Turn[]): Position | null {
    const { runs } = this.#original;
    const last = turns.at(-1);
    if (last === undefined) return runs.start(this.#world);
    const key = turns.join(" ");
    let position = this.#positions.get(key);
    if (position === undefined) {
      const from = this.#positionAfter(turns.slice(0, -1));
      const next = from && runs.turn(this.#world, from, last);
      if (next !== null && "law" in next)
        throw new Error(
          `${next.law} fails even without a mutant, in the world "${this.#world.name}" after ${key}`,
        );
      position = next;
      this.#positions.set(key, position);
    }
    return position;
  }

  #violatingTurns(
    mutant: SessionMutant,
    from: Position,
    move: Example["move"],
    expected: string,
  ): Turn[] | null {
    const { runs, control } = this.#original;
    control.restart();
    if (move === "state") return runs.violationIn(this.#world, from.state) && [];
    const steps = runs.steps(this.#world, from.state, move);
    if (steps === null) return [[move, 0]];
    if (textOf(steps) === expected) return null;

    const count = (this.#differences.get(mutant) ?? 0) + 1;
    this.#differences.set(mutant, count);
    if (runs.violationIn(this.#world, from.state)) return [];
    for (const [way, step] of steps.entries()) {
      const next = runs.take(this.#world, from, step);
      const rest = "law" in next ? [] : count <= MOST_WALKS && this.#walk(next, count + way);
      if (rest) return [[move, way], ...rest];
    }
    // A law may have seen the fault on the way here, which only the mutant's own run can show.
    return count === 1 ? [[move, 0]] : null;
  }

  /** A fault may show only some steps later. */
  #walk(from: Position, seed: number): Turn[] | null {
    const { runs } = this.#original;
    const random = seededRandom(seed * 7919);
    const turns: Turn[] = [];
    let position = from;
    for (let tries = 0; tries < 5 * WALK_LENGTH && turns.length < WALK_LENGTH; tries++) {
      const moves = runs.movesIn(this.#world, position.state);
      const turn: Turn = [moves[Math.floor(random() * moves.length)] ?? null, 0];
      const next = runs.turn(this.#world, position, turn);
      if (next === null) continue;
      turns.push(turn);
      if ("law" in next) return turns;
      position = next;
    }
    return null;
  }
}

function cached(folder: string | undefined, key: string, make: () => Example[]): Example[] {
  if (folder === undefined) return make();
  const file = path.join(folder, `${createHash("sha256").update(key).digest("hex")}.json`);
  if (existsSync(file)) return JSON.parse(readFileSync(file, "utf8"));
  const examples = make();
  mkdirSync(folder, { recursive: true });
  writeFileSync(file, JSON.stringify(examples));
  return examples;
}

/** For a mutant of a constant, which needs a copy of its own: whole runs, spread over the examples of its file. */
function violationOfConstant(
  original: ReturnType<Bundle["load"]>,
  copy: ReturnType<Bundle["load"]>,
  world: string,
  examples: Example[],
): Violation | null {
  const stride = Math.ceil(examples.length / MOST_WALKS / 3);
  for (const { turns, move } of examples.filter((_, at) => at % stride === 0)) {
    const run: Turn[] = move === "state" ? turns : [...turns, [move, 0]];
    const violation = copy.runs.violationAlong(world, run);
    if (violation && !original.runs.violationAlong(world, run)) return violation;
  }
  return null;
}

/** The mutants that break a law, each with the first that it was seen to break. */
export function hunt(
  bundle: Bundle,
  mutants: readonly SessionMutant[],
  { cache, mostStates = MOST_STATES, onWorld }: HuntOptions = {},
): Map<SessionMutant, Violation> {
  const original = bundle.load(NO_MUTANT);
  const constants = new Set(original.control.outcomes.map((outcome) => outcome >> 1));
  const violations = new Map<SessionMutant, Violation>();
  const alive = new Set(mutants);
  const copies = new Map<SessionMutant, ReturnType<Bundle["load"]>>();
  const caught = (mutant: SessionMutant, violation: Violation): void => {
    violations.set(mutant, violation);
    alive.delete(mutant);
    copies.delete(mutant);
  };

  for (const world of original.runs.worlds) {
    if (alive.size === 0) break;
    const examples = cached(cache, `${world.name} ${mostStates} ${bundle.source}`, () =>
      examplesIn(bundle, original, world, mostStates),
    );
    const search = new WorldHunt(original, world);
    let left = [...alive].filter(({ place }) => !constants.has(place));
    for (const example of examples) {
      const candidates = left.filter(({ file }) => example.files.includes(file));
      if (candidates.length === 0) continue;
      const count = alive.size;
      for (const [mutant, violation] of search.catches(example, candidates)) caught(mutant, violation);
      if (alive.size < count) left = left.filter((mutant) => alive.has(mutant));
    }

    for (const mutant of [...alive].filter(({ place }) => constants.has(place))) {
      const copy = copies.get(mutant) ?? bundle.load(mutant.index);
      copies.set(mutant, copy);
      const own = examples.filter(({ files }) => files.includes(mutant.file));
      const violation = violationOfConstant(original, copy, world.name, own);
      if (violation !== null) caught(mutant, violation);
    }
    onWorld?.(world.name, alive.size);
  }
  return violations;
}
