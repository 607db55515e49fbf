// Reads the facts of what a call does once it has started: a program that it starts, and the files that it changes.
import path from "node:path";
import { type Atom, programsNamed } from "../../../model/policies/atoms.ts";
import type { Compiled } from "../../../model/policies/compile.ts";
import type { CallFacts } from "../../../model/policies/facts.ts";
import { atomsIn } from "../../../model/session/judged-calls.ts";
import type { WrittenFiles } from "../../../model/session/schema/checkpoints.ts";
import { type PutText, refTo } from "../../core/texts.ts";
import type { WriteJudge } from "../calls/write-judge.ts";
import { factsFrom } from "./call-facts.ts";
import { Disk } from "./matches/disk.ts";
import { type AtomFact, type Place, readProgram } from "./matches/index.ts";
import { PathMatcher } from "./matches/paths.ts";

/** Beyond this many kinds of changed file, the values of remembered conditions count as unknown. */
const MAX_GROUPS = 256;

export interface PoliciesInPlace {
  compiled: Compiled;
  place: Place;
}

export function readProgramFacts(
  { compiled, place }: PoliciesInPlace,
  start: { argv: readonly string[]; cwd: string },
  put: PutText,
): { facts: CallFacts; named: string[] } {
  const facts = factsFrom(compiled, readProgram(Object.values(compiled.atoms), start, place), false, put);
  const held = atomsIn(facts);
  const names = ([id, atom]: [string, Atom]): boolean =>
    atom.data.type === "command" &&
    (held.includes(id) || programsNamed([atom]).includes(start.argv[0] ?? ""));
  return {
    facts,
    named: Object.entries(compiled.atoms)
      .filter(names)
      .map(([id]) => id),
  };
}

/** A glob as seen from the session's directory, and for all below what it matches. */
function relativeGlobs(glob: string, { directory, mirrors = [], home }: Place): string[] {
  const named = glob.replace(/^~(?=\/|$)/, () => home);
  return [directory, ...mirrors]
    .map((folder) => path.relative(folder, path.resolve(folder, named)))
    .map((relative) => relative.replace(/^(\.\.\/)+(?=\*\*)/, "") || "**")
    .filter((relative) => !relative.startsWith("../"))
    .flatMap((relative) => [relative, `${relative}/**`]);
}

/** What checkpoints must cover. They need not look into a folder that a `writes` leaves out whole, such as node_modules. */
export function writtenGlobs({ compiled, place }: PoliciesInPlace): WriteJudge["globs"] {
  return Object.values(compiled.atoms).flatMap(({ data }) => {
    const globs = data.type === "writes" ? data.globs : [];
    const skipped = globs.flatMap((glob) => /^!([^/~].*)\/\*\*$/.exec(glob)?.[1] ?? []);
    const wanted = globs.flatMap((glob) => (glob.startsWith("!") ? [] : relativeGlobs(glob, place)));
    return [...new Set(wanted)].map((glob) => ({ glob, skipped }));
  });
}

/** Groups the changed files by their facts. A file that is null, or that no `writes` matches, is left out. */
export function readWritten(
  { compiled, place }: PoliciesInPlace,
  files: readonly (string | null)[],
): WrittenFiles[] {
  const disk = new Disk(place);
  const matchers = Object.values(compiled.atoms).map(({ data }) =>
    data.type === "writes" ? new PathMatcher(data.globs, disk) : null,
  );
  const groups = new Map<string, WrittenFiles>();
  for (const [at, file] of files.entries()) {
    if (file === null) continue;
    const real = path.resolve(disk.directory, file);
    const answers = matchers.map((it): AtomFact => ({ truth: it?.matches(real) ? "yes" : "no", times: 1 }));
    if (answers.every(({ truth }) => truth === "no")) continue;
    const seen = () => {
      if (groups.size >= MAX_GROUPS) throw new Error("too many files");
      return { tool: "", arguments: {}, reads: [], writes: [file] };
    };
    const facts = factsFrom(compiled, { facts: answers, disk: {}, seen }, false, refTo);
    const key = JSON.stringify(facts);
    const group: WrittenFiles = groups.get(key) ?? { facts, files: [] };
    groups.set(key, group);
    const last = group.files.at(-1);
    if (last?.to === at) last.to = at + 1;
    else group.files.push({ from: at, to: at + 1 });
  }
  return [...groups.values()];
}
