// What the checker's threads are given, and the memory that they share.

export interface Assignment {
  /** Each law's file, by its place among those that were bundled, and its name there. */
  laws: { file: number; name: string }[];
  /** Likewise for the policies that are in force. */
  policies: { file: number; name: string }[];
  /** The names of the worlds, in the order in which to take them. */
  worlds: string[];
  stopsAtFirst: boolean;
  /** How many worlds have been taken. */
  taken: Int32Array;
  /** For each law, the length of its shortest counterexample so far. */
  shortest: Int32Array;
  /** This thread's own: a count that rises while it works, and the index of the law whose code runs, or -1. */
  pulse: Int32Array;
}

export const PULSE = { count: 0, law: 1 };

export function sharedInts(length: number, value: number): Int32Array {
  // Padded to a cache line, so that a thread's writes do not slow another's reads.
  return new Int32Array(new SharedArrayBuffer(4 * length + 64), 0, length).fill(value);
}
