// Changes one thing in a rule at a time, and asks that rule's own laws.
import { readFileSync } from "node:fs";
import path from "node:path";
import {
  check,
  LoadError,
  loadProgram,
  passes,
  shippedFiles,
  sourceFilesIn,
  subjectsOf,
} from "../prover/index.ts";
import { EQUIVALENT } from "./equivalent.ts";
import { mutantsOf, mutated } from "./mutate.ts";
import type { Tally } from "./tally.ts";

const root = path.resolve(import.meta.dirname, "../..");

const files = sourceFilesIn(path.join(root, "model")).filter(
  (file) => file !== "index.ts" && !file.startsWith(`session${path.sep}`),
);

/** Two rules of one name go by their folders too, as "policies/memory" does. */
function nameOf(file: string): string {
  const isShared = files.some((other) => other !== file && path.basename(other) === path.basename(file));
  return isShared ? file.replace(/\.ts$/, "") : path.basename(file, ".ts");
}

/** Each rule's file, from model/, by the rule's name. */
const ruleFiles = new Map(files.map((file) => [nameOf(file), file]));
const pathOf = (top: string, rule: string): string => path.join(root, top, ruleFiles.get(rule) ?? "");

/** How the first law to break failed, or null if all hold. Only the rule's own laws are asked. */
async function breakOf(rule: string, text?: string): Promise<string | null> {
  const own = shippedFiles(root).filter(
    (file) => file === pathOf("laws", rule) || file === pathOf("proofs", rule),
  );
  const replaced = new Map(text === undefined ? [] : [[pathOf("model", rule), text]]);
  try {
    for (const subject of subjectsOf(await loadProgram(root, own, replaced))) {
      const { verdict } = await check(subject);
      if (!passes(verdict)) return verdict;
    }
    return null;
  } catch (error) {
    if (error instanceof LoadError) return "does not load";
    throw error;
  }
}

export const RULES = [...ruleFiles.keys()];

export async function tallyOfRules(rules: readonly string[]): Promise<Tally> {
  const listed = Object.entries(EQUIVALENT).filter(([id]) => rules.includes(id.split(" ")[0] ?? ""));
  const tally: Tally = { breaks: [], survivors: [], reasons: Object.fromEntries(listed) };
  for (const rule of rules) {
    if ((await breakOf(rule)) !== null) throw new Error(`the laws of ${rule} do not hold even unchanged`);
    const source = readFileSync(pathOf("model", rule), "utf8");
    const mutants = mutantsOf(rule, source, "rule");
    console.log(`model/${ruleFiles.get(rule)}: ${mutants.length} mutants`);
    for (const mutant of mutants) {
      const how = await breakOf(rule, mutated(source, mutant));
      // A mutant that does not even load says nothing about the laws.
      if (how === "does not load") continue;
      if (how !== null) tally.breaks.push(how);
      else tally.survivors.push({ id: `${rule} ${mutant.id}`, line: mutant.line });
    }
  }
  return tally;
}
