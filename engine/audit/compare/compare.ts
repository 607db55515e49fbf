// Finds where two runs part.
import { badInput } from "../../base/errors.ts";
import type { JournalSource } from "../../core/source.ts";
import { conversationAt } from "../../views/lineage.ts";
import { type RunStep, type StepKind, StepReader } from "./steps.ts";
import { type ReadRun, type RunTotals, readRun } from "./totals.ts";

/** Characters kept before and after the first one that differs. */
const EXCERPT = { before: 60, after: 200 };
const WORDS: readonly StepKind[] = ["message", "reply", "output"];

export interface ComparedStep {
  /** The run's, or one of its subagents'. */
  session_id: string;
  sequence: number;
  kind: StepKind;
  text: string;
}

/** A side is null if its run has ended there. */
export interface Parting {
  /** How many steps came before it. */
  after_steps: number;
  a: ComparedStep | null;
  b: ComparedStep | null;
}

export interface Comparison {
  type: "comparison";
  same: boolean;
  first_difference: Parting | null;
  /** The first difference in a call, its result, its changes or a turn's end, whatever was said or printed. */
  first_different_action: Parting | null;
  a: RunTotals;
  b: RunTotals;
}

type SessionStep = RunStep & { session_id: string };

/** The conversation as it stands, and then each subagent's. */
async function* stepsOf(run: ReadRun, skipped: readonly StepKind[]): AsyncGenerator<SessionStep, undefined> {
  const reader = new StepReader();
  const wanted = (steps: RunStep[]) =>
    steps.flatMap((step) =>
      skipped.includes(step.kind) ? [] : { ...step, session_id: run.source.sessionId },
    );
  for await (const event of conversationAt(run.source.links(), run.lineage, run.lastSequence))
    yield* wanted(reader.read(event));
  yield* wanted(reader.flush());
  for (const subagent of run.subagents) yield* stepsOf(subagent, skipped);
}

/** Contents can be compared only where both runs changed the same tree. */
function differInContent({ trees: one }: RunStep, { trees: other }: RunStep): boolean {
  return one !== undefined && one.from === other?.from && one.to !== other.to;
}

function shown(step: SessionStep | undefined, other: SessionStep | undefined): ComparedStep | null {
  if (step === undefined) return null;
  const { session_id, sequence, kind, text } = step;
  let at = 0;
  while (other?.kind === kind && at < text.length && text[at] === other.text[at]) at++;
  const isAlike = text === other?.text;
  const [from, to] = isAlike ? [0, EXCERPT.after] : [Math.max(at - EXCERPT.before, 0), at + EXCERPT.after];
  const excerpt = `${from > 0 ? "…" : ""}${text.slice(from, to).toWellFormed()}${to < text.length ? "…" : ""}`;
  const contents = isAlike && step.trees ? ` (to the tree ${step.trees.to.slice(0, 12)})` : "";
  return { session_id, sequence, kind, text: excerpt + contents };
}

async function partingOf(a: ReadRun, b: ReadRun, skipped: readonly StepKind[]): Promise<Parting | null> {
  const [left, right] = [stepsOf(a, skipped), stepsOf(b, skipped)];
  try {
    for (let count = 0; ; count++) {
      const [one, other] = [(await left.next()).value, (await right.next()).value];
      if (one === undefined && other === undefined) return null;
      if (one && other && one.kind === other.kind && one.text === other.text && !differInContent(one, other))
        continue;
      return { after_steps: count, a: shown(one, other), b: shown(other, one) };
    }
  } finally {
    await Promise.all([left.return(undefined), right.return(undefined)]);
  }
}

export async function compareRuns(one: JournalSource, other: JournalSource): Promise<Comparison> {
  if (one.redacted || other.redacted)
    throw badInput("a redacted journal has no texts to compare; export it without --redact");
  const [a, b] = [await readRun(one), await readRun(other)];
  const first = await partingOf(a, b, []);
  return {
    type: "comparison",
    same: first === null,
    first_difference: first,
    first_different_action: first && (await partingOf(a, b, WORDS)),
    a: a.totals,
    b: b.totals,
  };
}
