import { setFlagsFromString } from "node:v8";

/** Replay keeps little in memory, but over a long journal V8 would keep growing the heap for its garbage. */
export function limitHeapGrowth(): void {
  setFlagsFromString("--semi-space-growth-factor=1");
  setFlagsFromString("--heap-growing-percent=15");
  // Gives a worker that starts later a young generation of full size at once.
  setFlagsFromString("--min-semi-space-size=16");
}
