// Shows that the laws can fail: changes one thing in a rule at a time, and expects a law to break.
// Usage: npm run laws:mutants [-- RULE...], where a rule is a file's name such as "job".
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

const REQUIRED_PERCENT = 95;
const root = path.resolve(import.meta.dirname, "../..");

/** Each rule's file, from model/, by the rule's name. */
const ruleFiles = new Map(
  sourceFilesIn(path.join(root, "model"))
    .filter((file) => file !== "index.ts" && !file.startsWith(`session${path.sep}`))
    .map((file) => [path.basename(file, ".ts"), file]),
);
const pathOf = (top: string, rule: string): string => path.join(root, top, ruleFiles.get(rule) ?? "");

/** How the first law to break failed, or null if all hold. Only the rule's own laws are asked. */
async function breakOf(rule: string, text?: string): Promise<string | null> {
  const files = shippedFiles(root).filter(
    (file) => file === pathOf("laws", rule) || file === pathOf("proofs", rule),
  );
  const replaced = new Map(text === undefined ? [] : [[pathOf("model", rule), text]]);
  try {
    for (const subject of subjectsOf(await loadProgram(root, files, replaced))) {
      const { verdict } = await check(subject);
      if (!passes(verdict)) return verdict;
    }
    return null;
  } catch (error) {
    if (error instanceof LoadError) return "does not load";
    throw error;
  }
}

const allRules = [...ruleFiles.keys()];
const rules = process.argv.length > 2 ? process.argv.slice(2) : allRules;
const breaks = new Map<string, number>();
const survivors: string[] = [];
let total = 0;

for (const rule of rules) {
  if (!allRules.includes(rule))
    throw new Error(`there is no rule "${rule}"; the rules are ${allRules.join(", ")}`);
  if ((await breakOf(rule)) !== null) throw new Error(`the laws of ${rule} do not hold even unchanged`);
  const source = readFileSync(pathOf("model", rule), "utf8");
  const mutants = mutantsOf(rule, source, "rule");
  console.log(`model/${ruleFiles.get(rule)}: ${mutants.length} mutants`);
  for (const mutant of mutants) {
    const { id, line } = mutant;
    const how = await breakOf(rule, mutated(source, mutant));
    // A mutant that does not even load says nothing about the laws.
    if (how === "does not load") continue;
    total += 1;
    if (how !== null) breaks.set(how, (breaks.get(how) ?? 0) + 1);
    else {
      survivors.push(`${rule} ${id}`);
      console.log(
        `  survives, line ${line}: ${id}\n    ${EQUIVALENT[`${rule} ${id}`] ?? "NO REASON IS LISTED"}`,
      );
    }
  }
}

const unexplained = survivors.filter((id) => !(id in EQUIVALENT));
const stale = Object.keys(EQUIVALENT).filter(
  (id) => rules.includes(id.split(" ")[0] ?? "") && !survivors.includes(id),
);
for (const id of stale) console.log(`listed as equivalent, but it did not survive: ${id}`);

const percent = (100 * (total - survivors.length)) / total;
const ways = [...breaks].map(([how, count]) => `${count} ${how}`).join(", ");
console.log(
  `\n${total - survivors.length} of ${total} mutants break a law (${percent.toFixed(1)}%): ${ways}.`,
);
console.log(`${survivors.length} survive, ${unexplained.length} of them without a reason.`);
const isEnough = percent >= REQUIRED_PERCENT || rules !== allRules;
process.exit(isEnough && unexplained.length === 0 && stale.length === 0 ? 0 : 1);
