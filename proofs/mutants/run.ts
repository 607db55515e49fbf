// Shows that the laws can fail: changes one thing in the model at a time, and expects a law to break.
// Usage: npm run laws:mutants [-- NAME...], where a name is "session" or a rule's, such as "job".
// With --survivors, only those of the session's mutants are tried that survived last time.
import path from "node:path";
import { parseArgs } from "node:util";
import { RULES, tallyOfRules } from "./rules.ts";
import { tallyOfSession } from "./session/index.ts";
import { reportTally } from "./tally.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { survivors: { type: "boolean", default: false } },
});
const known = [...RULES, "session"];
const names = positionals.length > 0 ? positionals : known;
const unknown = names.find((name) => !known.includes(name));
if (unknown !== undefined) throw new Error(`there is no rule "${unknown}"; choose among ${known.join(", ")}`);

const rules = RULES.filter((rule) => names.includes(rule));
const passes: boolean[] = [];
if (rules.length > 0) passes.push(reportTally(await tallyOfRules(rules), rules.length === RULES.length));
if (names.includes("session")) {
  const tally = await tallyOfSession(path.resolve(import.meta.dirname, "../.."), values.survivors);
  passes.push(reportTally(tally, !values.survivors));
}
process.exit(passes.every(Boolean) ? 0 : 1);
