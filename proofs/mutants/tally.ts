// What became of a set of mutants, and whether that is good enough.
export const REQUIRED_PERCENT = 95;

export interface Tally {
  /** For each mutant that was caught, how. */
  breaks: string[];
  survivors: { id: string; line: number }[];
  /** The listed reasons for the mutants that were tried. */
  reasons: Record<string, string>;
}

/** Prints it. Only a whole set has to reach the required share. */
export function reportTally({ breaks, survivors, reasons }: Tally, isWhole: boolean): boolean {
  for (const { id, line } of survivors)
    console.log(`  survives, line ${line}: ${id}\n    ${reasons[id] ?? "NO REASON IS LISTED"}`);
  const unexplained = survivors.filter(({ id }) => !(id in reasons));
  const stale = Object.keys(reasons).filter((listed) => !survivors.some(({ id }) => id === listed));
  for (const id of stale) console.log(`listed as equivalent, but it did not survive: ${id}`);

  const total = breaks.length + survivors.length;
  const percent = (100 * breaks.length) / total;
  const ways = [...new Set(breaks)].map((how) => `${breaks.filter((other) => other === how).length} ${how}`);
  console.log(
    `\n${breaks.length} of ${total} mutants break a law (${percent.toFixed(1)}%): ${ways.join(", ")}.`,
  );
  console.log(`${survivors.length} survive, ${unexplained.length} of them without a reason.`);
  return (percent >= REQUIRED_PERCENT || !isWhole) && unexplained.length === 0 && stale.length === 0;
}
