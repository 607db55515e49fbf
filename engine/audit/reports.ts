// Checks the sizes that calls and jobs reported for their output, which the window rule takes on trust.

import { type OutputLimits, readUnder } from "../../model/output/window.ts";
import { callOf, limitsOf } from "../../model/session/lookup.ts";
import type { Report } from "../../model/session/schema/facts.ts";
import type { OpenCall, OpenJob, SessionState } from "../../model/session/schema/state.ts";
import { counted } from "../base/text.ts";
import type { ChainLink } from "../core/chain.ts";
import type { AuditFinding } from "./findings.ts";

export interface UsedReport {
  /** The event that gives its result. */
  sequence: number;
  work: OpenCall | OpenJob;
  /** Those in force. */
  limits: OutputLimits;
  report: Report;
}

/** The reports of a record's input that one of its events made use of. */
export function reportsIn({ record, after }: ChainLink, before: SessionState): UsedReport[] {
  const { input, events } = record;
  const { type } = input;
  if (before.config === null || (type !== "end" && type !== "report" && type !== "clock")) return [];
  const reports: [string, Report][] =
    input.type === "clock" ? Object.entries(input.reports) : [[input.work, input.report]];

  const used: UsedReport[] = [];
  for (const [id, report] of reports) {
    const call = callOf(id);
    const work = before.jobs[id] ?? before.calls[call];
    const index = events.findIndex(
      ({ data }) =>
        "output" in data && (data.job_id === id || ("tool_call_id" in data && data.tool_call_id === call)),
    );
    if (work === undefined || index < 0) continue;
    used.push({ sequence: after.sequence + index + 1, work, limits: limitsOf(before.config, work), report });
  }
  return used;
}

export function describeSize({ bytes, lines }: { bytes: number; lines: number }): string {
  return `${counted(bytes, "byte")} and ${counted(lines, "line")}`;
}

export function checkReport({ sequence, work, limits, report }: UsedReport): AuditFinding | null {
  const { output } = report;
  if (readUnder(limits, output)) return null;
  const cut = output.cut && describeSize({ bytes: output.cut.wholeBytes, lines: output.cut.wholeLines });
  const claim = `${work.name} reported ${describeSize(output)}, ${cut === null ? "uncut" : `cut after ${cut}`}`;
  return {
    sequence,
    kind: "diverged",
    rule: "window",
    message: `${claim}, which the limits in force (${describeSize(limits)}) do not give`,
    path: "input.report.output",
    recorded: output,
    derived: limits,
  };
}
