// The lock file: what each shipped law says and asks, and its verdict. No law can be dropped or weakened
// without a change to that file, which a reviewer sees.
import { readFileSync } from "node:fs";
import path from "node:path";
import { loadProgram, shippedFiles } from "../proofs/prover/index.ts";
import { digestOf } from "./law-digest.ts";

export const LOCK_FILE = "laws/laws.lock";

/** A line that `lawful laws --json` printed. */
export interface CheckedLaw {
  name: string;
  says: string;
  verdict: string;
  bound?: string;
  file: string;
}

export interface LockedLaw extends CheckedLaw {
  restates?: true;
  digest: string;
}

/** `root` is the package's folder. */
export async function lockOf(root: string, checked: CheckedLaw[]): Promise<LockedLaw[]> {
  const { files } = await loadProgram(root, shippedFiles(root));
  return checked.map(({ name, says, verdict, bound, file: shown }) => {
    const file = shown.slice(shown.search(/(?<=^|\/)laws\/(?!.*\/laws\/)/));
    const loaded = files.find(({ module }) => module.source.fileName === path.join(root, file));
    if (loaded === undefined) throw new Error(`${name} comes from ${shown}, which is no file of laws/`);
    const law = loaded.exports[name] as { restates?: true } | undefined;
    const digest = digestOf(root, file, name, law);
    return {
      name,
      says,
      verdict,
      ...(bound && { bound }),
      ...(law?.restates && { restates: true }),
      digest,
      file,
    };
  });
}

/** One law to a line, so that a diff names it. */
export function lockText(laws: LockedLaw[]): string {
  return laws.map((law) => `${JSON.stringify(law)}\n`).join("");
}

export function parseLines<Line>(text: string): Line[] {
  return text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

export function readLock(root: string): LockedLaw[] {
  return parseLines(readFileSync(path.join(root, LOCK_FILE), "utf8"));
}

const FIELD_NAMES = {
  says: "wording",
  verdict: "verdict",
  bound: "bound",
  restates: "restates mark",
  file: "file",
};

function changesOf(before: LockedLaw, now: LockedLaw): string[] {
  const shown = (value: unknown): string => JSON.stringify(value) ?? "none";
  const fields = (Object.keys(FIELD_NAMES) as (keyof typeof FIELD_NAMES)[])
    .filter((field) => before[field] !== now[field])
    .map((field) => `its ${FIELD_NAMES[field]} was ${shown(before[field])} and is ${shown(now[field])}`);
  return before.digest === now.digest
    ? fields
    : ["its code, a helper in laws/ or a schema has changed", ...fields];
}

/** Empty if the laws are as they were locked. Otherwise each difference, and then what to do. */
export function lockDifferences(locked: LockedLaw[], current: LockedLaw[]): string[] {
  const dropped = locked.filter(({ name }) => !current.some((law) => law.name === name));
  const differences = [
    ...dropped.map(({ name, file }) => `${name} (${file}): it is locked, but was dropped`),
    ...current.flatMap((law) => {
      const before = locked.find(({ name }) => name === law.name);
      const changes = before === undefined ? ["it is new, and not locked"] : changesOf(before, law);
      return changes.map((change) => `${law.name} (${law.file}): ${change}`);
    }),
  ];
  const advice = `If this is meant, run "npm run laws:docs" and commit ${LOCK_FILE} with the change.`;
  return differences.length === 0 ? [] : [...differences, advice];
}
