// Checks an `eventually`: it is broken if, after an event that calls for another, a fair run can go on forever without it.
import type { Eventually } from "../../laws/session-law.ts";
import { type Cause, causesIn, isFollowed } from "./asking.ts";
import { type Arc, firstFairCycle } from "./cycles.ts";
import type { Edge, Graph } from "./graph.ts";
import { checkIgnoresSpelling } from "./id-spelling.ts";
import type { Label } from "./labels.ts";
import { type Memory, MemoryTable, NEVER_SETTLES, Undecidable } from "./memories.ts";
import { type Found, mostVisits, type Search, Visits } from "./search.ts";

const MOST_CAUSES = 10_000;

/** A visit is a state with one cause that is still unmet, or with none. One is enough, since any can be the one. */
class LivenessSearch {
  readonly #graph: Graph;
  readonly #search: Search<Eventually>;
  readonly #memories = new MemoryTable({ numbers: false, horizonMs: 0 }, MOST_CAUSES);
  readonly #none = this.#memories.of(null);
  readonly #visits = new Visits();
  readonly #byPair = new Map<number, number>();
  readonly #nodes: number[] = [];
  readonly #causes: Memory[] = [];
  /** The steps that leave a cause unmet, and that can be taken forever. */
  readonly #arcs: Arc[][] = [];
  readonly #unmetIn = new Map<Label, Memory[]>();
  #hasCause = false;

  constructor(graph: Graph, search: Search<Eventually>) {
    this.#graph = graph;
    this.#search = search;
  }

  run(): Found {
    this.#reach(0, this.#none, -1, -1);
    let visit = 0;
    for (let depth = 0; visit < this.#visits.count && depth < this.#search.shortest(); depth++) {
      if (visit > mostVisits(this.#graph.states.length)) throw new Undecidable(NEVER_SETTLES);
      for (const end = this.#visits.count; visit < end; visit++) {
        const edges = this.#graph.edgesOf(this.#nodes[visit] as number);
        const failing = edges.findIndex(({ error }) => error !== undefined);
        if (failing >= 0) return { kind: "broken", path: [...this.#visits.pathTo(visit), failing] };
        this.#search.onEnter();
        for (const [index, edge] of edges.entries()) this.#take(visit, index, edge);
      }
    }

    const fair = firstFairCycle({
      arcs: this.#arcs,
      // A visit without a cause waits for everything and has no arcs, so it is on no fair cycle.
      dutiesOf: (it) =>
        this.#causes[it] === this.#none ? -1 : this.#graph.dutiesOf(this.#nodes[it] as number),
    });
    if (fair !== null)
      return {
        kind: "broken",
        path: this.#visits.pathTo(fair.start),
        loop: fair.cycle.map(({ step }) => step),
      };
    return visit < this.#visits.count
      ? { kind: "unfinished" }
      : { kind: "holds", isVacuous: !this.#hasCause };
  }

  #take(visit: number, step: number, edge: Edge): void {
    const { to, label, renaming, fulfilled } = edge;
    const cause = this.#causes[visit] as Memory;
    if (cause === this.#none) {
      this.#reach(to, cause, visit, step);
      if (label !== null)
        for (const unmet of this.#unmet(label))
          this.#reach(to, this.#memories.rename(unmet, renaming), visit, step);
    } else if (!edge.abandons && (label === null || !this.#isMet(cause, label))) {
      const next = this.#reach(to, this.#memories.rename(cause, renaming), visit, step);
      if (edge.mayRepeat) this.#arcs[visit]?.push({ to: next, step, fulfilled });
    }
  }

  #unmet(label: Label): Memory[] {
    let unmet = this.#unmetIn.get(label);
    if (unmet === undefined) {
      const { law } = this.#search;
      const causes = causesIn(law, label.views);
      checkIgnoresSpelling(label, null, causes, (_, events) => causesIn(law, events));
      this.#hasCause ||= causes.length > 0;
      unmet = causes.filter(({ isMet }) => !isMet).map(({ cause }) => this.#memories.of(cause));
      this.#unmetIn.set(label, unmet);
    }
    return unmet;
  }

  #isMet(cause: Memory, label: Label): boolean {
    let after = cause.afterLabel.get(label);
    if (after === undefined) {
      const { law } = this.#search;
      const value = cause.value as Cause;
      const isMet = isFollowed(law, value, label.views);
      checkIgnoresSpelling(label, value, isMet, (other, events) => isFollowed(law, other, events));
      after = isMet ? null : cause;
      cause.afterLabel.set(label, after);
    }
    return after === null;
  }

  #reach(node: number, cause: Memory, parent: number, step: number): number {
    const pair = cause.index * 2 ** 20 + node;
    let visit = this.#byPair.get(pair);
    if (visit === undefined) {
      visit = this.#visits.add(parent, step);
      this.#byPair.set(pair, visit);
      this.#nodes.push(node);
      this.#causes.push(cause);
      this.#arcs.push([]);
    }
    return visit;
  }
}

export function searchLiveness(graph: Graph, search: Search<Eventually>): Found {
  try {
    return new LivenessSearch(graph, search).run();
  } catch (error) {
    if (error instanceof Undecidable) return { kind: "undecided", reason: error.message };
    throw error;
  }
}
