// Finds the policies that a file exports or a program passes, and tries their examples.
import { homedir } from "node:os";
import { compile, labelOf } from "../../../model/policies/compile.ts";
import type { Example, NamedPolicy, Policy } from "../../../model/policies/definition.ts";
import { matchTruth } from "../../../model/policies/facts.ts";
import { refTo } from "../../core/texts.ts";
import { readFacts } from "./call-facts.ts";
import { type PolicySource, readSource, runSource } from "./source.ts";

export interface PolicyFile {
  source: PolicySource;
  policies: NamedPolicy[];
}

function membersOf(value: object): [unknown, unknown][] {
  if (value instanceof Map) return [...value];
  if (value instanceof Set) return [...[...value].entries()];
  // A zod schema makes its parts on demand, and may do so without end.
  return "_zod" in value || ArrayBuffer.isView(value) ? [] : Object.entries(value);
}

/** At any depth, each under the shortest path to it. What only looks like a policy is an error, never passed over. */
export function policiesAmong(exports: object): NamedPolicy[] {
  const found: NamedPolicy[] = [];
  const seen = new Set<unknown>();
  const queue = Object.entries(exports).toSorted(
    ([a], [b]) => Number(a === "default") - Number(b === "default"),
  );
  for (const [name, value] of queue) {
    if (typeof value !== "object" || value === null || seen.has(value)) continue;
    seen.add(value);
    if (value instanceof Promise)
      throw new Error(`${name} is a promise, which may hold a policy; give the policy itself`);
    if (value.kind === "lawful.policy") found.push({ name, policy: value as Policy });
    else if (typeof value.says === "string" && ("deny" in value || "ask" in value))
      throw new Error(`${name} has the parts of a policy, and is none; wrap it in policy(...)`);
    else if (!String(value.kind).startsWith("lawful."))
      for (const [key, member] of membersOf(value)) queue.push([`${name}.${String(key)}`, member]);
  }
  return found;
}

function callOf(example: Example): { name: string; arguments: string } {
  if (typeof example === "string") return { name: "bash", arguments: JSON.stringify({ command: example }) };
  return { name: example.tool, arguments: JSON.stringify(example.arguments ?? {}) };
}

/** They are read in an empty directory, so that they say the same on every machine. */
export function tryExamples(named: NamedPolicy): void {
  const { name, policy } = named;
  const compiled = compile([named], refTo);
  const place = { directory: "/project", home: homedir(), disk: {} };
  const truthOf = (example: Example) =>
    matchTruth(compiled.rules.policies[0]?.match ?? "", readFacts(compiled, callOf(example), place, refTo));
  const missed = policy.examples?.matches?.find((example) => truthOf(example) === "no");
  const caught = policy.examples?.spares?.find((example) => truthOf(example) !== "no");
  if (missed === undefined && caught === undefined) return;
  const problem = missed === undefined ? "does not spare" : "does not match";
  const example = JSON.stringify(missed ?? caught);
  throw new Error(`${name}: ${labelOf(policy.match)} ${problem} its example ${example}; correct one of them`);
}

export async function policiesIn(source: PolicySource): Promise<NamedPolicy[]> {
  // A script's exports come in alphabetical order, and the first policy that refuses a call is named for it.
  const offsetOf = (name: string): number => source.script.lastIndexOf(`\nvar ${name} = `);
  const exports = Object.entries(await runSource(source)).sort(([a], [b]) => offsetOf(a) - offsetOf(b));
  return policiesAmong(Object.fromEntries(exports));
}

/** `file` is an absolute path. */
export async function loadPolicyFile(file: string): Promise<PolicyFile> {
  const source = await readSource(file);
  try {
    const policies = await policiesIn(source);
    if (policies.length === 0)
      throw new Error('it exports no policy; write one as: export const NAME = policy({says: "…", deny: …})');
    policies.forEach(tryExamples);
    return { source, policies };
  } catch (error) {
    if (error instanceof Error && !error.message.startsWith(file))
      error.message = `${file}: ${error.message}`;
    throw error;
  }
}
