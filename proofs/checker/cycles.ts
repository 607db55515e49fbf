// Fair cycles in a directed graph. A cycle is fair if, for each duty, it has a vertex that does not wait for that duty
// or an arc that fulfils it. So a strongly connected component holds a fair cycle exactly if it is fair as a whole.

export interface Arc {
  to: number;
  /** The index of the step that it stands for. */
  step: number;
  /** A bit for each duty. */
  fulfilled: number;
}

export interface FairGraph {
  arcs: readonly (readonly Arc[])[];
  /** A bit for each duty that the vertex waits for. */
  dutiesOf(vertex: number): number;
}

/** The number of each vertex's strongly connected component, by Tarjan's algorithm without recursion. */
function componentsOf({ arcs }: FairGraph): Int32Array {
  const order = new Int32Array(arcs.length);
  const low = new Int32Array(arcs.length);
  const tried = new Int32Array(arcs.length);
  const components = new Int32Array(arcs.length).fill(-1);
  const unplaced: number[] = [];
  let count = 0;
  for (let root = 0; root < arcs.length; root++) {
    const path = order[root] === 0 ? [root] : [];
    for (let vertex = path.at(-1); vertex !== undefined; vertex = path.at(-1)) {
      if (order[vertex] === 0) {
        order[vertex] = low[vertex] = ++count;
        unplaced.push(vertex);
      }
      const next = arcs[vertex]?.[tried[vertex] as number]?.to;
      if (next === undefined) {
        path.pop();
        if (low[vertex] === order[vertex])
          for (const member of unplaced.splice(unplaced.lastIndexOf(vertex))) components[member] = vertex;
      } else if (order[next] === 0) path.push(next);
      else {
        if (components[next] === -1) low[vertex] = Math.min(low[vertex] as number, low[next] as number);
        tried[vertex] = (tried[vertex] as number) + 1;
      }
    }
  }
  return components;
}

/** The fewest arcs inside `start`'s component that lead from it through an arc which is wanted. */
function shortestWalk(
  graph: FairGraph,
  components: Int32Array,
  start: number,
  isWanted: (arc: Arc) => boolean,
): Arc[] {
  const walks = new Map<number, Arc[]>([[start, []]]);
  for (const [vertex, walk] of walks) {
    for (const arc of graph.arcs[vertex] ?? []) {
      if (components[arc.to] !== components[start]) continue;
      if (isWanted(arc)) return [...walk, arc];
      if (!walks.has(arc.to)) walks.set(arc.to, [...walk, arc]);
    }
  }
  throw new Error("a fair component has no fair cycle");
}

function cycleFrom(graph: FairGraph, components: Int32Array, start: number): Arc[] {
  const cycle: Arc[] = [];
  const end = (): number => cycle.at(-1)?.to ?? start;
  const metBy = (arc: Arc): number => arc.fulfilled | ~graph.dutiesOf(arc.to);
  for (let unmet = graph.dutiesOf(start); unmet !== 0; ) {
    const walk = shortestWalk(graph, components, end(), (arc) => (metBy(arc) & unmet) !== 0);
    for (const arc of walk) unmet &= ~metBy(arc);
    cycle.push(...walk);
  }
  return end() === start
    ? cycle
    : [...cycle, ...shortestWalk(graph, components, end(), ({ to }) => to === start)];
}

/** The lowest vertex that lies on a fair cycle, and that cycle. It is empty at a vertex that waits for nothing. */
export function firstFairCycle(graph: FairGraph): { start: number; cycle: Arc[] } | null {
  const components = componentsOf(graph);
  const unmet = new Int32Array(graph.arcs.length).fill(-1);
  for (const [vertex, arcs] of graph.arcs.entries()) {
    const component = components[vertex] as number;
    let bits = (unmet[component] as number) & graph.dutiesOf(vertex);
    for (const arc of arcs) if (components[arc.to] === component) bits &= ~arc.fulfilled;
    unmet[component] = bits;
  }
  const start = components.findIndex((component) => unmet[component] === 0);
  return start === -1 ? null : { start, cycle: cycleFrom(graph, components, start) };
}
