// Checks sessionLaws: breadth first over pairs of a state and a law's memory, until no new pair is left. All laws go
// level by level together, so that a state's records are decided once for them all.
import { Broken, brokenInState, type FoldedRecord, followRecord } from "../../laws/session/follow.ts";
import type { Step } from "../../laws/session/worlds/steps.ts";
import type { EventLaw, RecordLaw, SessionLaw, SessionRecord } from "../../laws/session-law.ts";
import { followEvents, withoutOpenParts } from "./asking.ts";
import type { Edge, Graph } from "./graph.ts";
import { checkIgnoresSpelling } from "./id-spelling.ts";
import type { Label } from "./labels.ts";
import { type Memory, MemoryTable, NEVER_SETTLES, Undecidable } from "./memories.ts";
import { type Found, mostVisits, type Search, Visits } from "./search.ts";

/** The most values that a memory may take in one world. Records show more that a law can remember. */
const MOST_MEMORIES = { events: 10_000, records: 200_000 };

/** With the same fields in the same order in every law, V8 reads them much faster. */
function inOneShape(law: RecordLaw): RecordLaw {
  const { kind, says, reads, start, holds, track, holdsAfter, trackAfter, holdsInState, types } = law;
  return { kind, says, reads, start, holds, track, holdsAfter, trackAfter, holdsInState, types } as RecordLaw;
}

interface Waiting {
  law: LawSearch;
  visit: number;
}

/** One law's part of the search. */
class LawSearch {
  found: Found | null = null;
  /** The node and the memory of each visit. Those from `#levelStart` on have yet to be expanded. */
  readonly #nodes: number[] = [];
  readonly #held: Memory[] = [];
  readonly #visits = new Visits();
  readonly #graph: Graph;
  readonly #search: Search<SessionLaw>;
  readonly #memories: MemoryTable;
  /** Most states are only ever reached with one memory. */
  readonly #first: (Memory | undefined)[] = [];
  readonly #later = new Set<number>();
  #levelStart = 0;

  constructor(graph: Graph, search: Search<SessionLaw>) {
    const readsRecords = search.law.reads === "records";
    this.#graph = graph;
    this.#search = search;
    this.#memories = new MemoryTable(
      { numbers: readsRecords, horizonMs: 2 * graph.form.longestWaitMs },
      MOST_MEMORIES[readsRecords ? "records" : "events"],
    );
    try {
      this.#reach(0, this.#memories.of(search.law.start), -1, -1);
    } catch (error) {
      this.#giveUp(error);
    }
  }

  /** Enters the visits of the next level under their nodes, or concludes if there are none. */
  nextLevel(depth: number, level: Map<number, Waiting[]>): void {
    const end = this.#nodes.length;
    if (this.found !== null) return;
    if (this.#levelStart === end) this.found = { kind: "holds", isVacuous: false };
    else if (depth >= this.#search.shortest()) this.found = { kind: "unfinished" };
    else if (end > mostVisits(this.#graph.states.length))
      this.found = { kind: "undecided", reason: NEVER_SETTLES };
    if (this.found !== null) return;
    for (let visit = this.#levelStart; visit < end; visit++) {
      const node = this.#nodes[visit] as number;
      const waiting = level.get(node);
      if (waiting === undefined) level.set(node, [{ law: this, visit }]);
      else waiting.push({ law: this, visit });
    }
    this.#levelStart = end;
  }

  expand(visit: number, node: number, edges: readonly Edge[]): void {
    if (this.found !== null) return;
    this.#search.onEnter();
    const memory = this.#held[visit] as Memory;
    try {
      for (let index = 0; index < edges.length; index++) {
        const edge = edges[index] as Edge;
        const after = edge.error === undefined ? this.#after(memory, node, index, edge) : null;
        if (after !== null && this.#reach(edge.to, this.#memories.rename(after, edge.renaming), visit, index))
          continue;
        this.found = { kind: "broken", path: [...this.#visits.pathTo(visit), index] };
        return;
      }
    } catch (error) {
      this.#giveUp(error);
    }
  }

  #giveUp(error: unknown): void {
    if (!(error instanceof Undecidable)) throw error;
    this.found = { kind: "undecided", reason: error.message };
  }

  /** Null if the step breaks the law. */
  #after(memory: Memory, node: number, index: number, { label }: Edge): Memory | null {
    const { law } = this.#search;
    if (law.reads !== "records") return label === null ? memory : this.#afterLabel(law, memory, label);
    const { record } = this.#graph.stepsOf(node)[index] as Step;
    const value = record === null ? memory.value : followRecord(law, memory.value, record);
    if (value === memory.value) return memory;
    return value instanceof Broken ? null : this.#memories.of(value);
  }

  #afterLabel(law: EventLaw, memory: Memory, label: Label): Memory | null {
    let after = memory.afterLabel.get(label);
    if (after === undefined) {
      after = withoutOpenParts(() => {
        const value = followEvents(law, memory.value, label.views);
        if (value instanceof Broken) return null;
        const kept = this.#memories.of(value);
        checkIgnoresSpelling(label, memory.value, value, (from, events) => followEvents(law, from, events));
        return kept;
      });
      memory.afterLabel.set(label, after);
    }
    return after;
  }

  /** False if the state itself breaks the law. */
  #reach(node: number, memory: Memory, parent: number, edge: number): boolean {
    const first = this.#first[node];
    if (first === memory) return true;
    if (first === undefined) {
      while (this.#first.length < node) this.#first.push(undefined);
      this.#first[node] = memory;
      const { law } = this.#search;
      const { session, now } = this.#graph.stateOf(node);
      if (node > 0 && law.reads === "records" && brokenInState(law, session, now)) return false;
    } else {
      const pair = memory.index * 2 ** 20 + node;
      if (this.#later.has(pair)) return true;
      this.#later.add(pair);
    }
    this.#visits.add(parent, edge);
    this.#nodes.push(node);
    this.#held.push(memory);
    return true;
  }
}

function searchEach(graph: Graph, searches: readonly Search<SessionLaw>[], stopsAtFirst: boolean): Found[] {
  const laws = searches.map((search) => new LawSearch(graph, search));
  for (let depth = 0; laws.some(({ found }) => found === null); depth++) {
    if (stopsAtFirst && laws.some(({ found }) => found?.kind === "broken")) break;
    const level = new Map<number, Waiting[]>();
    for (const law of laws) law.nextLevel(depth, level);
    for (const [node, waiting] of level) {
      const edges = graph.edgesOf(node);
      for (const { law, visit } of waiting) law.expand(visit, node, edges);
    }
  }
  return laws.map(({ found }) => found ?? { kind: "unfinished" });
}

function hasNoMemory(search: Search<SessionLaw>): search is Search<RecordLaw> {
  const { law } = search;
  return law.reads === "records" && law.track === undefined && law.trackAfter === undefined;
}

/** Gives the laws that speak of a record. Records have few sequences of types, so the answer is kept for each. */
function lawsByRecord(
  searches: readonly Search<RecordLaw>[],
): (record: SessionRecord) => Search<RecordLaw>[] {
  interface Node {
    concerned: Search<RecordLaw>[];
    next: Map<string, Node>;
  }
  const root: Node = { concerned: searches.filter(({ law }) => law.types === undefined), next: new Map() };
  const below = (node: Node, { type }: { type: string }): Node => {
    let found = node.next.get(type);
    if (found === undefined) {
      const concerned = searches.filter((it) => node.concerned.includes(it) || it.law.types?.includes(type));
      found = { concerned, next: new Map() };
      node.next.set(type, found);
    }
    return found;
  };
  return ({ input, events }) => events.reduce(below, below(root, input)).concerned;
}

function allOf(searches: readonly Search<RecordLaw>[]): Search<RecordLaw> {
  const lawsOf = lawsByRecord(searches);
  const ofStates = searches.filter(({ law }) => law.holdsInState !== undefined);
  const law: RecordLaw = {
    kind: "lawful.session-law",
    says: "each of these laws holds",
    reads: "records",
    holdsAfter: (_, record) =>
      lawsOf(record).every((search) => {
        search.onEnter();
        return !(followRecord(search.law, search.law.start, record as FoldedRecord) instanceof Broken);
      }),
    holdsInState: (state, now) =>
      ofStates.every((search) => {
        search.onEnter();
        return brokenInState(search.law, state, now) === null;
      }),
  };
  return { law, shortest: () => Math.max(...searches.map((search) => search.shortest())), onEnter() {} };
}

/** Laws without a memory all visit the same states, so they are searched as one, and apart only if that fails. */
export function searchSafety(
  graph: Graph,
  given: readonly Search<SessionLaw>[],
  stopsAtFirst: boolean,
): Found[] {
  const searches = given.map(({ law, shortest, onEnter }) => ({
    law: law.reads === "records" ? inOneShape(law) : law,
    shortest,
    onEnter,
  }));
  const joined = searches.filter(hasNoMemory);
  if (joined.length < 2) return searchEach(graph, searches, stopsAtFirst);
  const others = searches.filter((search) => !hasNoMemory(search));
  const [ofAll, ...ofOthers] = searchEach(graph, [allOf(joined), ...others], stopsAtFirst) as [
    Found,
    ...Found[],
  ];
  const isSettled = ofAll.kind === "holds" || ofAll.kind === "unfinished";
  const ofJoined = isSettled ? joined.map(() => ofAll) : searchEach(graph, joined, stopsAtFirst);
  return searches.map(
    (search) =>
      (hasNoMemory(search) ? ofJoined[joined.indexOf(search)] : ofOthers[others.indexOf(search)]) as Found,
  );
}
