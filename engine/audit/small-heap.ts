import { setFlagsFromString } from "node:v8";

/** Replay keeps next to nothing, but over a long run V8 would make ever more room for its garbage. */
export function limitHeapGrowth(): void {
  setFlagsFromString("--semi-space-growth-factor=1");
  setFlagsFromString("--heap-growing-percent=15");
  // A thread that starts later has all its room from the first.
  setFlagsFromString("--min-semi-space-size=16");
}
