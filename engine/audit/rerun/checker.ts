// Compares the rerun with the recording as it goes, and keeps the first difference.
import {
  type Likeness,
  type Outcome,
  type OutcomeDifference,
  outcomeDifference,
} from "../../../model/audit/rerun.ts";
import { holdsMask } from "../../base/secrets/masker.ts";
import { clip, oneLine } from "../../base/text.ts";
import type { CommittedEventOf } from "../../core/record.ts";
import { parseArguments } from "../../core/tool.ts";
import { jobs } from "../../features/calls/jobs.ts";
import { agents } from "../../features/subagents/agents-tool.ts";
import type { ChangeComparer, ChangeComparison } from "./changes.ts";
import type { Recording } from "./recording.ts";
import type { Translation } from "./translation.ts";
import { type Ending, type FileStep, type LoggedWork, type WorkLog, wasCut } from "./work-log.ts";

export interface RerunFinding {
  /** The recorded session or subagent, and the event in its journal. */
  session_id: string;
  sequence: number;
  kind: OutcomeDifference | "tests" | "turn";
  message: string;
}

/** Their output tells of time and tokens. */
const UNREPEATABLE_OUTPUT = [jobs.spec.name, agents.spec.name];

type TestRun = CommittedEventOf<"verify.completed">;

const CUT: Outcome = { status: "cut", exitCode: null };

export function titleOf({ name, arguments: text, isSubagent }: LoggedWork): string {
  const { command, path, code, url } = parseArguments(text) ?? {};
  const subject = [command, path, code, url].find((value) => typeof value === "string") ?? text;
  return `${isSubagent ? "the subagent for" : name} ${JSON.stringify(clip(oneLine(subject), 80))}`;
}

function inWords(end: Ending | undefined): string {
  if (end === undefined || end.status === "cut") return "was cut short";
  if (end.status === "refused") return `was refused${end.cause ? ` (${end.cause})` : ""}`;
  return end.exitCode === null ? end.status : `exited with ${end.exitCode}`;
}

const outputOf = (end: Ending | undefined): string => [end?.text, end?.error].filter(Boolean).join("\n");

function firstDifferentLine(recorded: string, rerun: string, translation: Translation): string {
  const [was, is] = [recorded.split("\n"), rerun.split("\n")];
  let at = 0;
  while (at < Math.min(was.length, is.length) && translation.areAlike(was[at] ?? "", is[at] ?? "")) at++;
  const shown = (line: string | undefined): string =>
    line === undefined ? "missing" : JSON.stringify(clip(line, 200));
  return `line ${at + 1} of its output is ${shown(is[at])}, and in the recording ${shown(was[at])}`;
}

interface CheckerDeps {
  changes: ChangeComparer;
  translation: Translation;
  isStrict: boolean;
  note(message: string): void;
}

export class Checker {
  finding: RerunFinding | undefined;
  /** An error of the engine's own, which ends the rerun too. */
  failure: { error: unknown } | undefined;
  compared = 0;
  /** Aborts at the first of the two. */
  readonly stop = new AbortController();
  readonly #deps: CheckerDeps;
  #queue: Promise<void> = Promise.resolve();
  #hasUncheckedChanges = false;

  constructor(deps: CheckerDeps) {
    this.#deps = deps;
  }

  /** Resolves once all that has been committed is compared: to whether the rerun may continue. */
  async agrees(): Promise<boolean> {
    // The caller may be handling one event of a record, whose later events are yet to be seen.
    await null;
    await this.#queue;
    return !this.stop.signal.aborted;
  }

  #inOrder(check: () => Promise<void> | void): void {
    this.#queue = this.#queue
      .then(() => (this.stop.signal.aborted ? undefined : check()))
      .catch((error: unknown) => {
        this.failure = { error };
        this.stop.abort();
      });
  }

  #found(finding: RerunFinding): void {
    this.finding = finding;
    this.stop.abort();
  }

  report({ id }: Recording, sequence: number, kind: RerunFinding["kind"], message: string): void {
    this.#inOrder(() => this.#found({ session_id: id, sequence, kind, message }));
  }

  /** A nested call's changes are its cell's. */
  async #changesOf(
    recorded: LoggedWork,
    rerun: LoggedWork,
    isComparable: boolean,
  ): Promise<ChangeComparison> {
    if (!isComparable || recorded.parent !== undefined || wasCut(recorded)) return { likeness: "unknown" };
    const isShared = recorded.sharesChanges || rerun.sharesChanges;
    const changes = isShared
      ? { likeness: "unknown" as const }
      : await this.#deps.changes.compare(recorded.steps, rerun.steps);
    this.#hasUncheckedChanges ||= changes.likeness === "unknown";
    return changes;
  }

  #outputOf(recorded: LoggedWork, end: Ending, wasPlayed: boolean): Likeness {
    const { isStrict, translation } = this.#deps;
    if (!isStrict || wasPlayed || recorded.isSubagent || UNREPEATABLE_OUTPUT.includes(recorded.name))
      return "unknown";
    return translation.areAlike(outputOf(recorded.end), outputOf(end)) ? "same" : "different";
  }

  #describe(kind: OutcomeDifference, recorded: LoggedWork, end: Ending, changes: ChangeComparison): string {
    const title = titleOf(recorded);
    if (kind === "approval") return `${title} would ask for approval (${end.cause}), and a rerun reuses none`;
    if (kind === "changes") return `${title}: ${changes.detail}`;
    if (kind === "output")
      return `${title}: ${firstDifferentLine(outputOf(recorded.end), outputOf(end), this.#deps.translation)}`;
    const said = oneLine(end.error ?? end.text.trimEnd().split("\n").slice(-3).join(" ")).trim();
    const masked = holdsMask(recorded.arguments)
      ? ". Its arguments hold a mask, and the secret was not stored"
      : "";
    return `${title} ${inWords(end)}, and in the recording it ${inWords(recorded.end)}${masked}${said && `. It said: ${clip(said, 300)}`}`;
  }

  compareWork(
    recording: Recording,
    recorded: LoggedWork,
    rerun: LoggedWork,
    end: Ending,
    { wasPlayed, hasCheckpoints }: { wasPlayed: boolean; hasCheckpoints: boolean },
  ): void {
    this.#inOrder(async () => {
      const changes = await this.#changesOf(recorded, rerun, hasCheckpoints);
      const kind = outcomeDifference({
        recorded: recorded.end ?? CUT,
        rerun: end,
        changes: changes.likeness,
        output: this.#outputOf(recorded, end, wasPlayed),
        isStrict: this.#deps.isStrict,
      });
      this.compared += 1;
      if (kind === null) return;
      const { sequence } = recorded.end ?? recorded;
      this.#found({
        session_id: recording.id,
        sequence,
        kind,
        message: this.#describe(kind, recorded, end, changes),
      });
    });
  }

  compareTests(recording: Recording, recorded: TestRun | undefined, rerun: TestRun): void {
    if (recorded === undefined) return;
    const [was, is] = [recorded, rerun].map(({ data }) => `"${data.verdict}" (exit code ${data.exit_code})`);
    if (was === is) return;
    const message = `the tests ${recorded.data.stage} the work gave ${is}, and in the recording ${was}`;
    this.report(recording, recorded.sequence, "tests", message);
  }

  /** What could not be laid to one call is compared for the whole run, without the files of work that was cut short. */
  compareWholeRun(
    recording: Recording,
    rerun: WorkLog,
    recordedOf: (work: LoggedWork) => LoggedWork | undefined,
  ): void {
    this.#inOrder(async () => {
      if (!this.#hasUncheckedChanges) return;
      const isOfWork = ({ by }: FileStep): boolean => by !== "outside" && by !== "tests";
      const [expected, found] = [recording.log.steps.filter(isOfWork), rerun.steps.filter(isOfWork)];
      const unsure = [
        ...expected.filter((step) => recording.log.authorsOf(step).some(wasCut)),
        ...found.filter((step) => rerun.authorsOf(step).some((work) => wasCut(recordedOf(work) ?? work))),
      ];
      const skipped = new Set(unsure.flatMap(({ changes }) => changes.map(({ path }) => path)));
      const { likeness, detail, sequence } = await this.#deps.changes.compare(expected, found, skipped);
      if (skipped.size > 0)
        this.#deps.note(
          `not compared, since work that was cut short may have written there: ${clip([...skipped].join(", "), 200)}`,
        );
      if (likeness === "unknown")
        this.#deps.note(
          "changes were compared by path and not by content, since the recorded checkpoints are not here; an export has them only with --changes",
        );
      if (likeness !== "different") return;
      const last = recording.turns.at(-1)?.end?.sequence ?? 0;
      this.#found({
        session_id: recording.id,
        sequence: sequence ?? last,
        kind: "changes",
        message: `by the end of the run, ${detail}`,
      });
    });
  }
}
