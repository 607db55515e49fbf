// The policies of one session, and the JSON in which its journal keeps them. A set only ever grows at its end, so the
// ids under which the past is remembered stay what they were.

import * as z from "zod";
import { keyMaker } from "../../../model/policies/compile.ts";
import type { NamedPolicy, Policy, PolicyObjects } from "../../../model/policies/definition.ts";
import { sha256 } from "../../core/texts.ts";
import { loadPolicyFile, type PolicyFile, policiesAmong, policiesIn, tryExamples } from "./load.ts";
import type { PolicySource } from "./source.ts";

const MAX_POLICIES = 256;

interface Entry extends NamedPolicy {
  /** Null for one that a program passed as an object. */
  source: PolicySource | null;
  /** It has functions, and they are not at hand. Each throws in the meantime. */
  lacksCode: boolean;
}

export interface PolicySet {
  entries: Entry[];
}

const Kept = z.object({
  sources: z.array(z.object({ path: z.string(), script: z.string(), inputs: z.array(z.string()) })),
  policies: z.array(z.object({ name: z.string(), source: z.int().nullable(), policy: z.custom<Policy>() })),
});

/** A policy's JSON, in which its functions are numbered. */
function shapeOf({ examples: _, ...policy }: Policy): string {
  return keyMaker()(policy);
}

function hasFunctions(policy: Policy): boolean {
  return shapeOf(policy).includes('{"$function":');
}

export function keptText({ entries }: PolicySet): string {
  const sources = [...new Set(entries.flatMap(({ source }) => source ?? []))];
  const policies = entries.map(({ name, source, policy: { examples: _, ...policy } }) => ({
    name,
    source: source && sources.indexOf(source),
    policy,
  }));
  return keyMaker()({ sources, policies });
}

/** The same on every machine. A policy with functions is known by its whole file, since they may use anything in it. */
export function policyHashes({ entries }: PolicySet): { name: string; says: string; sha256: string }[] {
  return entries.map(({ name, policy, source }) => {
    // The bundler's comments name the files by their paths on this machine.
    const code = hasFunctions(policy) && (source?.script.replace(/^\/\/ .*\n/gm, "") ?? null);
    return { name, says: policy.says, sha256: sha256(JSON.stringify([shapeOf(policy), code])) };
  });
}

/** Runs no code. */
export function readKept(text: string): PolicySet {
  const stubs: Record<number, () => never> = {};
  const revive = (_: string, value: { $function?: unknown } | null): unknown => {
    if (typeof value?.$function !== "number") return value;
    stubs[value.$function] ??= () => {
      throw new Error("the policy's code is not at hand");
    };
    return stubs[value.$function];
  };
  const { sources, policies } = Kept.parse(JSON.parse(text, revive));
  const entries = policies.map(({ name, source, policy }) => ({
    name,
    policy,
    source: source === null ? null : (sources[source] ?? null),
    lacksCode: hasFunctions(policy),
  }));
  return { entries };
}

function isAlike(one: NamedPolicy, other: NamedPolicy): boolean {
  return one.name === other.name && shapeOf(one.policy) === shapeOf(other.policy);
}

/** Runs the kept scripts of the policies that have functions. */
export async function withKeptCode({ entries }: PolicySet): Promise<PolicySet> {
  const exported = new Map<PolicySource | null, NamedPolicy[]>();
  for (const { source, lacksCode } of entries)
    if (lacksCode && source !== null && !exported.has(source)) exported.set(source, await policiesIn(source));
  const withCode = (entry: Entry): Entry => {
    const found = exported.get(entry.source)?.find((named) => isAlike(named, entry));
    return found ? { ...entry, ...found, lacksCode: false } : entry;
  };
  return { entries: entries.map(withCode) };
}

/** A policy that has changed is added beside the earlier one, and both apply. */
function add(entries: Entry[], named: NamedPolicy, source: PolicySource | null): void {
  const alike = entries.filter((entry) => isAlike(entry, named));
  const waiting = alike.find(({ lacksCode }) => lacksCode);
  const isSame = (entry: Entry): boolean =>
    !hasFunctions(named.policy) ||
    entry.policy === named.policy ||
    (source !== null && entry.source?.script === source.script);
  if (waiting !== undefined) Object.assign(waiting, named, { source, lacksCode: false });
  else if (!alike.some(isSame)) entries.push({ ...named, source, lacksCode: false });
}

function policiesPassed(objects: PolicyObjects): NamedPolicy[] {
  const usage =
    "the option laws takes policies by name, as in {laws: {no_push}}, and files go in {settings: {laws: [PATH]}}";
  if (typeof objects !== "object" || objects === null) throw new Error(usage);
  const isPolicy = (value: unknown): boolean => (value as Partial<Policy> | null)?.kind === "lawful.policy";
  if (isPolicy(objects) || (Array.isArray(objects) && !objects.every(isPolicy))) throw new Error(usage);
  // A list has no names, so each is named after what it says.
  const nameOf = ({ says }: Policy): string =>
    says
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]+/gu, "_")
      .slice(0, 60);
  const policies = Array.isArray(objects)
    ? objects.map((policy: Policy) => ({ name: nameOf(policy), policy }))
    : policiesAmong(objects);
  if (policies.length === 0 && Object.keys(objects).length > 0) throw new Error(usage);
  policies.forEach(tryExamples);
  return policies;
}

interface PolicySources {
  kept: { source: string; isTrusted: boolean } | undefined;
  /** Loaded already. */
  files: readonly PolicyFile[];
  /** Loaded unless the session keeps a file of that path. */
  homeFiles: readonly string[];
  paths: readonly string[];
  objects: PolicyObjects | undefined;
  /** For a subagent: its root, which alone can be given more policies. */
  root: string | undefined;
}

function missingCode({ name, source }: Entry, isTrusted: boolean): Error {
  if (source === null)
    return new Error(
      `the session keeps the policy ${name}, whose functions a program gave it; open it with that policy in the option laws`,
    );
  const cause = isTrusted
    ? "its kept file no longer exports it as it was"
    : "the code in an imported session is never run";
  return new Error(
    `the session keeps the policy ${name}, which has functions, and ${cause}; give its file with --laws`,
  );
}

export async function gatherPolicies({
  kept,
  files,
  homeFiles,
  paths,
  objects,
  root,
}: PolicySources): Promise<PolicySet> {
  const read = kept === undefined ? { entries: [] } : readKept(kept.source);
  const { entries } = kept?.isTrusted ? await withKeptCode(read) : read;
  const keptCount = entries.length;
  const isKept = (file: string): boolean =>
    entries.some(({ source, lacksCode }) => source?.path === file && !lacksCode) && kept?.isTrusted === true;
  const loaded = await Promise.all(
    [...new Set([...homeFiles.filter((file) => !isKept(file)), ...paths])].map(loadPolicyFile),
  );
  for (const { source, policies } of [...files, ...loaded])
    for (const named of policies) add(entries, named, source);
  for (const named of objects === undefined ? [] : policiesPassed(objects)) add(entries, named, null);

  const lacking = entries.find(({ lacksCode }) => lacksCode);
  if (lacking !== undefined) throw missingCode(lacking, kept?.isTrusted ?? true);
  if (root !== undefined && entries.length > keptCount)
    throw new Error(`a subagent has the policies of its root, ${root}; resume that with the new ones`);
  if (entries.length > MAX_POLICIES)
    throw new Error(`a session has at most ${MAX_POLICIES} policies; combine some with anyOf`);
  return { entries };
}
