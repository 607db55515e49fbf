// Checks laws in one world, which is explored once for them all.
import { featuresIn } from "../../laws/session/worlds/features.ts";
import type { World } from "../../laws/session/worlds/state.ts";
import type { Move } from "../../laws/session/worlds/steps.ts";
import type { Eventually, SessionLaw } from "../../laws/session-law.ts";
import { confirm, type Refutation } from "./confirm.ts";
import { BadWorld, Graph } from "./graph.ts";
import { searchLiveness } from "./liveness.ts";
import { Undecidable } from "./memories.ts";
import { searchSafety } from "./safety.ts";
import type { Found, Search } from "./search.ts";

export type WorldVerdict =
  Exclude<Found, { kind: "broken" }> | ({ kind: "refuted" } & Refutation) | { kind: "elsewhere" };

export interface WorldResult {
  world: string;
  states: number;
  /** In the order of the laws. "elsewhere" is for a law that speaks only of other worlds. */
  verdicts: WorldVerdict[];
  /** The types of the events that came up, and the features that they show. Only some laws need them collected. */
  events: string[];
  features: string[];
}

export interface WorldOptions {
  stopsAtFirst?: boolean;
  mostStates?: number;
  onProgress?(): void;
}

type AnySearch = Search<SessionLaw | Eventually>;

const isSafety = (search: AnySearch): search is Search<SessionLaw> =>
  search.law.kind === "lawful.session-law";
const readsRecords = ({ law }: AnySearch): boolean => "reads" in law && law.reads === "records";

function searchAll(
  graph: Graph,
  searches: readonly AnySearch[],
  stopsAtFirst: boolean,
): Map<AnySearch, Found> {
  const safety = searches.filter(isSafety);
  const found = new Map<AnySearch, Found>();
  try {
    for (const [index, each] of searchSafety(graph, safety, stopsAtFirst).entries())
      found.set(safety[index] as AnySearch, each);
    for (const search of searches) {
      if (found.has(search)) continue;
      const isOver = stopsAtFirst && [...found.values()].some(({ kind }) => kind === "broken");
      found.set(
        search,
        isOver ? { kind: "unfinished" } : searchLiveness(graph, search as Search<Eventually>),
      );
    }
  } catch (error) {
    if (!(error instanceof BadWorld)) throw error;
    for (const search of searches)
      if (!found.has(search)) found.set(search, { kind: "undecided", reason: error.message });
  }
  return found;
}

function verdictOf(world: World<Move>, { law, onEnter }: AnySearch, found: Found | undefined): WorldVerdict {
  if (found?.kind !== "broken") return found ?? { kind: "elsewhere" };
  try {
    onEnter();
    return { kind: "refuted", ...confirm(world, law, found.path, found.loop) };
  } catch (error) {
    if (error instanceof Undecidable) return { kind: "undecided", reason: error.message };
    throw error;
  }
}

export function checkWorld(
  world: World<Move>,
  searches: readonly AnySearch[],
  options: WorldOptions = {},
): WorldResult {
  const here = searches.filter(({ law }) => !("worlds" in law) || law.worlds?.includes(world.name) !== false);
  const graph = new Graph(world, { ...options, hasLabels: !here.every(readsRecords) });
  const found = searchAll(graph, here, options.stopsAtFirst ?? false);
  const events = [...graph.labels.all.values()].flatMap((label) => label.events);
  return {
    world: world.name,
    states: graph.states.length,
    verdicts: searches.map((search) => verdictOf(world, search, found.get(search))),
    events: [...new Set(events.map(({ type }) => type))],
    features: featuresIn(world, events),
  };
}
