// The prover in this process, on files in a folder of their own.
import fs from "node:fs";
import path from "node:path";
import { check, loadProgram, type Outcome, subjectsOf } from "../../proofs/prover/index.ts";
import { ROOT, scratchFolder } from "../support/project.ts";

/** On one line, so that a test's own source starts on line 1. */
export const IMPORTS =
  'import { invariant, law, machine, proof, same } from "lawful/laws"; import * as z from "zod"; import { match, P } from "ts-pattern";';

/** Loads the first of these files. */
export function programOf(files: Record<string, string>) {
  const folder = scratchFolder();
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(folder, name), text);
  return loadProgram(ROOT, [path.join(folder, Object.keys(files)[0])]);
}

/** The outcome of the one law in `source`, which is mine.ts. */
export async function outcomeOf(source: string, neighbours: Record<string, string> = {}): Promise<Outcome> {
  const [subject] = subjectsOf(await programOf({ "mine.ts": IMPORTS + source, ...neighbours }));
  return check(subject);
}
