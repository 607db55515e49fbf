// A table by file path, for a view that gains a row in every round. Changing one big map would copy all of it
// each time, so this is a hash trie of small maps, and a change copies only one of them and the way to it.
import type { Draft } from "immer";

const FANOUT = 32;

export type PathTable<Value> = ReadonlyMap<number, ReadonlyMap<number, ReadonlyMap<string, Value>>>;

export const EMPTY_TABLE: PathTable<never> = new Map();

/** Two digits of the path's FNV-1a hash. */
function slotsOf(path: string): [outer: number, inner: number] {
  let hash = 0x811c9dc5;
  for (let at = 0; at < path.length; at++) hash = Math.imul(hash ^ path.charCodeAt(at), 0x01000193);
  return [(hash >>> 16) % FANOUT, (hash >>> 24) % FANOUT];
}

export function getByPath<Value>(table: PathTable<Value>, path: string): Value | undefined {
  const [outer, inner] = slotsOf(path);
  return table.get(outer)?.get(inner)?.get(path);
}

export function setByPath<Value>(table: Draft<PathTable<Value>>, path: string, value: Draft<Value>): void {
  const [outer, inner] = slotsOf(path);
  const branch = table.get(outer);
  const leaf = branch?.get(inner);
  if (leaf !== undefined) leaf.set(path, value);
  else if (branch !== undefined) branch.set(inner, new Map([[path, value]]));
  else table.set(outer, new Map([[inner, new Map([[path, value]])]]));
}

/** In no particular order. */
export function rowsOf<Value>(table: PathTable<Value>): [path: string, value: Value][] {
  return [...table.values()].flatMap((branch) => [...branch.values()].flatMap((leaf) => [...leaf]));
}
