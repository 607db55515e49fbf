// A session's policies, ready to be enforced. This module is loaded only by a session that has some.

import { programsNamed } from "../../../model/policies/atoms.ts";
import { type Compiled, compile, labelOf } from "../../../model/policies/compile.ts";
import type { Condition, Match, NamedPolicy } from "../../../model/policies/definition.ts";
import { matchTruth } from "../../../model/policies/facts.ts";
import { leavesOf } from "../../../model/policies/formula.ts";
import { userCodeOf } from "../../../model/policies/remembered.ts";
import type { Config } from "../../../model/session/schema/config.ts";
import type { AddedPolicies } from "../../../model/session/schema/policies.ts";
import type { ShimSetup } from "../../adapters/process/transport.ts";
import { realOrGiven } from "../../base/real-path.ts";
import type { Feature } from "../../core/feature.ts";
import type { PolicyReader } from "../../core/policy-reader.ts";
import type { JournalSource } from "../../core/source.ts";
import { type PutText, refTo, type Texts, type WithTexts } from "../../core/texts.ts";
import type { WriteJudge } from "../calls/write-judge.ts";
import { readFacts } from "./call-facts.ts";
import { memoryOfEarlierCalls } from "./earlier-calls.ts";
import type { Place } from "./matches/index.ts";
import { dependsOnFiles, type ProgramDeps, programsFeature } from "./programs.ts";
import { keptText, type PolicySet } from "./set.ts";
import { writeJudge } from "./written.ts";

export { factsFrom, readFacts } from "./call-facts.ts";
export { readProgramFacts, readWritten } from "./effect-facts.ts";
export { loadPolicyFile, type PolicyFile } from "./load.ts";
export { gatherPolicies, keptText, type PolicySet, readKept, withKeptCode } from "./set.ts";

/** For a subagent that works in a copy of the directory. */
export interface DirectoryCopy {
  directory: string;
  originals: string[];
}

export interface SessionPolicies extends PolicyReader {
  set: PolicySet;
  compiled: Compiled;
  config: NonNullable<Config["policies"]>;
  /** Those that `config` refers to. */
  texts: Texts;
  place: Place;
  copy: DirectoryCopy | undefined;
  /** The files that the policies were read from, with what those import. */
  files: string[];
  /** What the system prompt says of them. */
  note: string;
  /** Whether a policy about `reads` could refuse or hold a reading of this file, whatever its conditions say. */
  restrictsReading(file: string): boolean;
  /** Undefined if the stored session had them all. */
  addedSince(stored: Config, journal: JournalSource): Promise<WithTexts<AddedPolicies> | undefined>;
  /** The programs that they name. */
  programs: string[];
  judgePrograms(deps: ProgramDeps): Feature & ShimSetup;
  /** Absent without a `writes`. */
  judgeWrites: ((home: string, sessionId: string) => WriteJudge) | undefined;
}

function needsCheckpoints(part: Match | Condition | undefined): boolean {
  if (part === undefined) return false;
  if ("of" in part) return part.of.some(needsCheckpoints);
  if (part.op === "atom") return part.data.type === "writes";
  if (part.op === "remember") return Object.values(part.watches).some(needsCheckpoints);
  return part.op === "passed" || needsCheckpoints(part.match);
}

function noteOn(policies: readonly NamedPolicy[]): string {
  const lines = policies.map(({ name, policy: { says, effect, unless } }) => {
    const needs = unless === undefined || unless.op === "remember" ? "" : ` Needs ${labelOf(unless)}.`;
    return `- ${name}: ${says.replace(/\.?$/, ".")}${needs}${effect === "ask" ? " A person is asked first." : ""}`;
  });
  const passes = lines.some((line) => line.includes("passed("))
    ? " For passed(...), run exactly that command in a call of its own, with no pipe, and change no file after it."
    : "";
  return `The user's policies are enforced before each call. Do not work around one.${passes}\n\n${lines.join("\n")}`;
}

function restrictsReading(compiled: Compiled, path: string, place: Place): boolean {
  const matches = compiled.rules.policies
    .map(({ match }) => match)
    .filter((match) => leavesOf(match).some((atom) => compiled.atoms[atom]?.data.type === "reads"));
  if (matches.length === 0) return false;
  const facts = readFacts(compiled, { name: "read_file", arguments: JSON.stringify({ path }) }, place, refTo);
  return matches.some((match) => matchTruth(match, facts) !== "no");
}

interface Surroundings {
  cwd: string;
  home: string;
  copy: DirectoryCopy | undefined;
  hasCheckpoints: boolean;
}

export function policiesFor(
  set: PolicySet,
  { cwd, home, copy, hasCheckpoints }: Surroundings,
): SessionPolicies {
  const { entries } = set;
  const blind = entries.find(
    ({ policy }) => !hasCheckpoints && [policy.match, policy.when, policy.unless].some(needsCheckpoints),
  );
  if (blind !== undefined)
    throw new Error(
      `the policy ${blind.name} uses writes or passed, which see changes through checkpoints; remove checkpoints=false`,
    );
  const texts = new Map<string, string>();
  const put: PutText = (text) => {
    const stored = text.toWellFormed();
    const ref = refTo(stored);
    texts.set(ref.$text, stored);
    return ref;
  };
  const compiled = compile(entries, put);
  const atoms = Object.values(compiled.atoms);
  const onFiles = compiled.rules.policies.filter((policy) => dependsOnFiles(compiled, policy));
  const place = {
    directory: realOrGiven(cwd),
    home,
    ...(copy && { mirrors: copy.originals.map(realOrGiven) }),
  };
  return {
    set,
    compiled,
    config: {
      ...compiled.rules,
      source: put(keptText(set)),
      place: put(JSON.stringify(place)),
      ...(copy && { directory: copy.directory }),
    },
    texts,
    place,
    copy,
    files: [...new Set(entries.flatMap(({ source }) => source?.inputs ?? []))],
    note: noteOn(entries),
    restrictsReading: (file) => restrictsReading(compiled, file, place),
    async addedSince({ policies: had }, journal) {
      const added = entries.slice(had?.policies.length ?? 0);
      if (added.length === 0) return undefined;
      const memory = await memoryOfEarlierCalls(
        { compiled, place },
        Object.keys(had?.conditions ?? {}),
        journal,
      );
      return { note: `The user has added policies. ${noteOn(added)}`, memory };
    },
    programs: programsNamed(atoms),
    judgePrograms: (deps) => programsFeature({ compiled, place }, deps),
    judgeWrites: atoms.some(({ data }) => data.type === "writes")
      ? (engineHome, sessionId) => writeJudge({ compiled, place }, engineHome, sessionId)
      : undefined,
    code: userCodeOf(compiled.remembered),
    factsOf: (call, putText) => readFacts(compiled, call, place, putText),
    needsCheckpoint(call) {
      const facts = onFiles.length > 0 ? readFacts(compiled, call, place, refTo) : {};
      return onFiles.some(({ match }) => matchTruth(match, facts) !== "no");
    },
  };
}
