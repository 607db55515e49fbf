// Finds import cycles. Type imports and `import()` count.
import type { Import } from "./read.ts";

/** One cycle for each import that closes one in a depth-first walk. Each ends with the file it starts with. */
export function cyclesIn(imports: readonly Import[]): string[][] {
  const targets = new Map<string, Set<string>>();
  for (const { from, target, isPackage } of imports)
    if (!isPackage) targets.set(from, (targets.get(from) ?? new Set<string>()).add(target));

  const cycles: string[][] = [];
  const finished = new Set<string>();
  const walk = (file: string, ancestors: string[]): void => {
    if (ancestors.includes(file)) cycles.push([...ancestors.slice(ancestors.indexOf(file)), file]);
    else if (!finished.has(file)) {
      for (const target of targets.get(file) ?? []) walk(target, [...ancestors, file]);
      finished.add(file);
    }
  };
  for (const file of targets.keys()) walk(file, []);
  return cycles;
}
