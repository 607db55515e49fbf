// `compare`: where two runs part, and their totals side by side.
import { type Comparison, compareRuns, type Parting } from "../../audit/compare/compare.ts";
import type { RunTotals } from "../../audit/compare/totals.ts";
import { openSource } from "../../audit/open-source.ts";
import { counted } from "../../base/text.ts";
import { costInWords } from "../../views/cost.ts";
import { tokens } from "../../views/transcript/line.ts";
import { shortName } from "../../views/transcript/subagent-lines.ts";
import { abridgeNames } from "../../views/transcript/test-run-text.ts";
import { print, printJson, printTable } from "./output.ts";
import { type JsonFlag, withReadOnlyEngine } from "./sessions.ts";

const FILES_LISTED = 20;

const ROWS: Record<string, (run: RunTotals) => string> = {
  Outcome: ({ status, reason }) => (reason === undefined ? status : `${status} (${reason})`),
  Model: ({ model }) => model ?? "-",
  Calls: ({ calls }) => `${calls.all} (${calls.failed} failed, ${calls.refused} refused)`,
  "Changed files": (run) => `${run.changed_files.length}${run.changed_files_partial ? " or more" : ""}`,
  Tokens: ({ usage }) => tokens(usage),
  Cost: costInWords,
  Time: ({ duration_ms }) => `${(duration_ms / 1000).toFixed(1)} s`,
};

function labelsOf({ a, b }: Comparison): { a: string; b: string } {
  const [one, other] = [shortName(a.session_id, a.name), shortName(b.session_id, b.name)];
  return one === other ? { a: "A", b: "B" } : { a: one, b: other };
}

function printParting(heading: string, parting: Parting, comparison: Comparison): void {
  print(`${heading}, after ${counted(parting.after_steps, "step")} alike:`, "warning");
  for (const side of ["a", "b"] as const) {
    const [step, label] = [parting[side], labelsOf(comparison)[side]];
    if (step === null) print(`  ${label} has no further step`);
    else {
      const where = step.session_id === comparison[side].session_id ? "" : `subagent ${step.session_id}, `;
      print(
        `  ${label}, ${where}event ${step.sequence}, ${step.kind}: ${step.text.trimEnd().replaceAll("\n", "\n      ")}`,
      );
    }
  }
}

function printComparison(comparison: Comparison): void {
  const { first_difference: first, first_different_action: action, a, b } = comparison;
  const labels = labelsOf(comparison);
  if (first === null) print("The runs took the same steps.", "good");
  else printParting("The runs part", first, comparison);
  const isShown = (side: "a" | "b") => action?.[side]?.text === first?.[side]?.text;
  if (first !== null && action === null) print("Their calls, results and changes are the same.", "good");
  else if (action !== null && !(isShown("a") && isShown("b")))
    printParting("Their actions part", action, comparison);

  print("");
  printTable([["", labels.a, labels.b], ...Object.entries(ROWS).map(([name, of]) => [name, of(a), of(b)])]);
  const changesOf = (run: RunTotals) => run.changed_files.map(({ change, path }) => `${change} ${path}`);
  for (const [label, run, other] of [
    [labels.a, a, b],
    [labels.b, b, a],
  ] as const) {
    const shared = new Set(changesOf(other));
    const own = changesOf(run).filter((change) => !shared.has(change));
    if (own.length > 0) print(`\nOnly ${label}: ${abridgeNames(own, own.length, FILES_LISTED).join(", ")}`);
  }
}

export function compareCommand(a: string, b: string, { json }: JsonFlag): Promise<number> {
  return withReadOnlyEngine(async (engine) => {
    const comparison = await compareRuns(await openSource(engine, a), await openSource(engine, b));
    if (json) printJson(comparison);
    else printComparison(comparison);
    return comparison.same ? 0 : 1;
  });
}
