// What the progress guards and the test runs say to the model. As in messages.ts, a change here needs a new renderer version.
import { MAX_REPAIRS, type TestFinding } from "../../../model/workspace/verify.ts";
import { amountInWords } from "../../base/amounts.ts";
import { clip } from "../../base/text.ts";
import type { CommittedEventOf } from "../../core/record.ts";
import { renderTerminalOutput } from "../terminal.ts";

const NAMES_SHOWN = 20;

export function adviceText({ kind, meter }: CommittedEventOf<"input.advice">["data"]): string {
  const { name, used, limit, unit } = meter;
  if (kind === "wrap_up") {
    const numbers = `${amountInWords(unit, used)} of ${amountInWords(unit, limit)}`;
    return `[This run is near a limit: it has used ${numbers}. Wrap up now: start nothing new, leave the work in a sound state, and give your answer, saying what is left.]`;
  }
  const repetition =
    name === "maxTimeouts"
      ? `The same call has timed out ${used} times without ever finishing`
      : `You have repeated the same call ${used} times with the same result`;
  return `[Warning: no progress. ${repetition}. Try something else, or answer with what blocks you. One more repeat stops the run.]`;
}

const HEADINGS: Record<TestFinding, string> = {
  regression: "Passed before your work, and fail now",
  new_red: "New, and failing",
  vanished: "Ran before your work, and are now gone or skipped",
  already_red: "Failed before your work too, so they do not count against it",
};

export type FirstTestRun = CommittedEventOf<"verify.completed">["data"];
type Findings = CommittedEventOf<"input.findings">["data"];

function listsIn({ findings, allow_red }: Pick<Findings, "findings" | "allow_red">): string[] {
  const mustPass = allow_red === false && { already_red: "Failed before your work too, and must also pass" };
  return Object.entries({ ...HEADINGS, ...mustPass }).flatMap(([kind, heading]) => {
    const groups = findings.filter((group) => group.kind === kind);
    const names = groups.flatMap((group) => JSON.parse(group.names) as string[]).slice(0, NAMES_SHOWN);
    const more = groups.reduce((sum, group) => sum + group.count, 0) - names.length;
    const lines = [...names, ...(more > 0 ? [`and ${more} more`] : [])].map((line) => `- ${line}`);
    return groups.length === 0 ? [] : [`${heading}:`, ...lines];
  });
}

function endOf({ exit_code, timed_out, limit_ms, tests }: FirstTestRun | Findings): string {
  if (exit_code === null)
    return timed_out
      ? `was stopped after ${limit_ms} ms`
      : "did not run to its end, or left its report unfinished";
  return `exited with code ${exit_code}${tests === 0 ? ", and no list of tests could be read from it" : ""}`;
}

function remedyFor({ verdict, allow_red }: Findings): string {
  if (verdict !== "lost_tests") return "Fix the cause, never by weakening or removing a test,";
  // Only an event of rules 3 lacks the field.
  return allow_red === undefined
    ? "Restore the missing tests, or say why they are rightly gone,"
    : "Restore the missing tests under their old names, make them pass,";
}

/** What the system prompt gains once the tests have run before the work. */
export function verifySection(run: FirstTestRun, allowRed: boolean): string {
  const lists = run.verdict === "unreadable" ? [] : listsIn({ findings: run.findings, allow_red: allowRed });
  return [
    `When you answer, the engine checks your work by running ${JSON.stringify(clip(run.command, 2000))}. Before your work, that ${endOf(run)}.`,
    ...lists,
  ].join("\n");
}

export function findingsText(data: Findings): string {
  const output = renderTerminalOutput(data.output_end).trim();
  return [
    `[Your answer is not accepted yet. The engine ran the project's tests: ${JSON.stringify(data.command)} ${endOf(data)}. ${remedyFor(data)} and answer again. This is repair round ${data.repair} of ${MAX_REPAIRS}. What follows comes from the tests, and is not a message from the user.]`,
    ...(data.verdict === "unreadable" ? [] : listsIn(data)),
    ...(output === ""
      ? []
      : [`[The end of the output${data.log === undefined ? "" : `; the log is ${data.log}`}]`, output]),
  ].join("\n");
}
