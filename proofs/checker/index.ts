// The model checker: laws about sessions, over every state of every world. docs/internals/checker.md explains it.

import { CALLS_IN_A_REPLY } from "../../laws/session/worlds/provider-moves.ts";
import type { Bounds, World } from "../../laws/session/worlds/state.ts";
import { WORLDS } from "../../laws/session/worlds/worlds.ts";
import type { NamedPolicy } from "../../model/policies/definition.ts";
import type { Outcome } from "../prover/verdict.ts";
import { markedSession } from "./branches.ts";
import { threadScript } from "./bundle.ts";
import { coverageOf } from "./coverage.ts";
import { outerStateIn } from "./outer-state.ts";
import { worldsUnder } from "./policies/session-worlds.ts";
import type { Story } from "./story.ts";
import type { ThreadMessage } from "./thread.ts";
import { runThreads } from "./threads.ts";
import { untriedValueIn } from "./untried-values.ts";

export { COVERAGE } from "./coverage.ts";
export type { Story, StoryStep } from "./story.ts";

/** An exported `sessionLaw` or `eventually`. `file` is a real, absolute path. */
export interface LawPlace {
  file: string;
  name: string;
  /** If it is given, the law is refused where it changes an outer variable, or names a value that no world tries. */
  law?: object;
}

export interface SessionOutcome extends Pick<Outcome, "verdict" | "bound" | "reason"> {
  /** In all the worlds or, for a refuted law, in that of its counterexample until the search stopped. */
  states: number;
  counterexample?: Story;
}

export interface CheckOptions {
  /** The package's folder. */
  root: string;
  laws: readonly LawPlace[];
  /** They are in force in every world, and add worlds of their own. */
  policies?: readonly (NamedPolicy & { file: string })[];
  /** The names of the worlds to search, or "small". By default all. Small ones go first. */
  worlds?: readonly string[] | "small" | undefined;
  /** A text stands in for the file of its path, such as a mutant for a file of model/session/. */
  replaced?: ReadonlyMap<string, string>;
  /** Ends at the first law that fails. The others are then `unknown`. */
  stopsAtFirst?: boolean;
  /** Also reports what the worlds do not reach. The laws must include one that reads events and holds. */
  measuresCoverage?: boolean;
  /** By default, one for each core. */
  threads?: number;
  /** How long a law or a rule may run without returning. */
  hangMs?: number;
}

export interface Checked {
  /** In the order of the laws. */
  outcomes: SessionOutcome[];
  /** With `stopsAtFirst`, the index of a law that is refuted or has no verdict, or -1 if all hold. */
  firstFailure: number;
  coverage: SessionOutcome | null;
  states: Record<string, number>;
}

function worldsOf(all: World[], wanted: CheckOptions["worlds"]): World[] {
  if (wanted === undefined) return all;
  if (wanted === "small") return all.filter(({ isSmall }) => isSmall);
  const unknown = wanted.find((name) => !all.some((world) => world.name === name));
  if (unknown !== undefined) throw new Error(`there is no world "${unknown}"`);
  return all.filter(({ name }) => wanted.includes(name));
}

function boundOf(worlds: readonly World[], outOf: number | null): string {
  const most = (bound: keyof Bounds): number => Math.max(...worlds.map(({ bounds }) => bounds[bound]));
  const rounds = Math.max(...worlds.map(({ config }) => config.rules.maxRounds));
  const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;
  const searched =
    outOf === null ? counted(worlds.length, "world") : `only ${worlds.length} of the ${outOf} worlds`;
  return (
    `every state of ${searched}, with up to ${counted(most("jobs"), "job")}, ` +
    `${counted(most("subagents"), "subagent")}, ${CALLS_IN_A_REPLY} calls in a reply, ` +
    `${counted(most("messages"), "waiting message")} and ${counted(rounds, "round")} in a run`
  );
}

const lengthOf = ({ steps, loop = [] }: Story): number => steps.length + loop.length;
const total = (results: readonly ThreadMessage[]): number =>
  results.reduce((sum, { states }) => sum + states, 0);

/** `results` are in the order of the worlds, so that of two counterexamples of one length the same is always shown. */
function outcomeOf(
  worlds: readonly World[],
  results: readonly ThreadMessage[],
  law: number,
  outOf: number,
): SessionOutcome {
  const own = results.filter(({ verdicts }) => verdicts[law]?.kind !== "elsewhere");
  const verdicts = own.flatMap(({ verdicts, states }) =>
    verdicts[law] ? [{ ...verdicts[law], states }] : [],
  );
  const [shortest] = verdicts
    .filter((it) => it.kind === "refuted")
    .sort((a, b) => lengthOf(a.story) - lengthOf(b.story));
  if (shortest)
    return {
      verdict: "refuted",
      reason: shortest.reason,
      states: shortest.states,
      counterexample: shortest.story,
    };

  const states = total(own);
  const undecided = verdicts.find((it) => it.kind === "undecided");
  if (undecided) return { verdict: "unknown", reason: undecided.reason, states };
  if (results.length < worlds.length || verdicts.some(({ kind }) => kind === "unfinished"))
    return { verdict: "unknown", reason: "the search was stopped at another law's failure", states };
  if (own.length === 0) return { verdict: "vacuous", reason: "none of its worlds was searched", states };
  if (verdicts.every((it) => it.kind === "holds" && it.isVacuous))
    return { verdict: "vacuous", reason: "no event of any world satisfies whenever", states };
  const isPartial = worlds.some(({ policies }) => policies?.isPartial);
  return {
    verdict: isPartial ? "bounded" : "exhaustive",
    bound:
      (isPartial ? "with the policies' counts and memories kept small, " : "") +
      boundOf(
        worlds.filter(({ name }) => own.some(({ world }) => world === name)),
        worlds.length === outOf ? null : outOf,
      ),
    states,
  };
}

/** Resolves once the search has started on its threads. `done` then has its end. */
export async function startChecking(options: CheckOptions): Promise<{ done: Promise<Checked> }> {
  const { root, laws, policies = [], stopsAtFirst = false, threads, hangMs } = options;
  const all = policies.length === 0 ? WORLDS : worldsUnder(policies);
  const worlds = worldsOf(all, options.worlds);
  const files = [...new Set([...laws, ...policies].map(({ file }) => file))];
  const marked = options.measuresCoverage ? markedSession(root, options.replaced) : null;
  const script = await threadScript(
    root,
    files,
    marked?.texts ?? options.replaced ?? new Map(),
    marked?.branches.length ?? 0,
  );

  /** A law that hangs takes its thread with it, so the others are searched again without it. */
  const search = async (failed: ReadonlyMap<LawPlace, string>): Promise<Checked> => {
    const left = laws.filter((law) => !failed.has(law));
    const { results, failure } =
      left.length === 0 || (stopsAtFirst && failed.size > 0)
        ? { results: [], failure: null }
        : await runThreads(script, {
            laws: left.map(({ file, name }) => ({ file: files.indexOf(file), name })),
            policies: policies.map(({ file, name }) => ({ file: files.indexOf(file), name })),
            worlds: worlds.map(({ name }) => name),
            ...{ stopsAtFirst, threads, hangMs },
          });
    if (failure !== null) {
      const culprits = left.filter((_, index) => failure.law === -1 || failure.law === index);
      return search(new Map([...failed, ...culprits.map((law) => [law, failure.reason] as const)]));
    }

    const inOrder = worlds.flatMap(({ name }) => results.filter(({ world }) => world === name));
    const hasFailed = (law: LawPlace): boolean =>
      failed.has(law) ||
      inOrder.some(({ verdicts }) =>
        ["refuted", "undecided"].includes(`${verdicts[left.indexOf(law)]?.kind}`),
      );
    return {
      outcomes: laws.map((law) => {
        const reason = failed.get(law);
        return reason === undefined
          ? outcomeOf(worlds, inOrder, left.indexOf(law), all.length)
          : { verdict: "unknown", reason, states: 0 };
      }),
      firstFailure: laws.findIndex(hasFailed),
      coverage: marked && { ...coverageOf(marked.branches, inOrder), states: total(inOrder) },
      states: Object.fromEntries(inOrder.map(({ world, states }) => [world, states])),
    };
  };
  const refused = laws.flatMap((place) => {
    const reason = place.law && (outerStateIn(place.law) ?? untriedValueIn(place.law));
    return reason ? [[place, reason] as const] : [];
  });
  return { done: search(new Map(refused)) };
}

export async function checkSessions(options: CheckOptions): Promise<Checked> {
  return (await startChecking(options)).done;
}
