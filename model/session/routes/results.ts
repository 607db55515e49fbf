// Turns a report of work into an event's result, and settles a call.

import { noticeOf, type OutputLimits, outputWindow } from "../../output/window.ts";
import { admitFrame, lineVerdict, ProtocolFault } from "../../python/frames.ts";
import type { Decision } from "../decision.ts";
import type { RejectedFrames, Report, WorkEnd, WorkResult } from "../schema/facts.ts";
import type { InputOf } from "../schema/inputs.ts";
import type { Rule } from "../schema/rules.ts";
import { countRepeats, type Settled } from "./repeats.ts";

export type EndedWork = Pick<InputOf<"end">, "report" | "end" | "fingerprint">;

export const NO_RESULT: WorkResult = { output: { produced_bytes: 0, kept_bytes: 0, dropped_bytes: 0 } };

/** Runs the frames rule again on the recorded facts, since the journal does not hold the frames. */
function verdictsOn({ count, refused, fault }: RejectedFrames): Partial<WorkResult> {
  const refusals = refused.map(admitFrame).filter((verdict) => verdict !== "accepted");
  const protocol_fault = ProtocolFault.options.find((kind) => fault !== null && kind === lineVerdict(fault));
  return {
    ...(count > 0 && { refused_frames: refusals, refused_frames_count: count }),
    ...(protocol_fault && { protocol_fault }),
  };
}

export function resultOf(limits: OutputLimits, report: Report, end?: WorkEnd): WorkResult {
  const { output, text, artifact, warnings, details, usage, errorLines, images } = report;
  const window = outputWindow(limits, output);
  const notice = noticeOf(limits, output, artifact?.bytes ?? 0);
  return {
    output: {
      produced_bytes: output.bytes,
      kept_bytes: window.keptBytes,
      dropped_bytes: window.droppedBytes,
      ...(artifact && { artifact: artifact.path }),
    },
    text,
    ...(notice && { notice }),
    ...(notice && errorLines && { error_lines: errorLines }),
    ...(images && { images }),
    ...(report.instructions && { instructions: report.instructions }),
    ...(report.frames && verdictsOn(report.frames)),
    ...(warnings && { diagnostics: warnings.texts, diagnostics_count: warnings.count }),
    ...(details && { details }),
    ...(usage && { usage }),
    ...(end?.kind === "returned" && end.exitCode !== null && { exit_code: end.exitCode }),
    ...(end?.kind === "threw" && { error: end.error }),
  };
}

export function succeeded(end: WorkEnd): boolean {
  return end.kind === "returned" && (end.exitCode ?? 0) === 0;
}

/** How a call settles whose work continues. Older records called that a success. */
export function detached({ config }: Decision): Pick<Settled, "status" | "success"> {
  return { success: config.judgesJobsAtEnd ? null : true, status: "detached" };
}

/** Settles an open call. The batch closes with its last call. */
export function settleCall(
  decision: Decision,
  id: string,
  rule: Rule,
  settled: Settled,
  takenMail: readonly string[] = [],
  fingerprint?: string,
): void {
  const { calls } = decision.state;
  const call = calls[id];
  if (call === undefined) throw new Error(`${id} is not an open call`);

  const duration = decision.now - (call.startedAt ?? decision.now);
  decision.emit({
    type: "tool.completed",
    rule,
    data: { tool_call_id: id, tool_name: call.name, duration_ms: duration, ...settled },
    next: {
      calls: { [id]: null },
      ...decision.charge(settled.usage),
      ...countRepeats(decision, call, settled, fingerprint),
      ...(takenMail.length > 0 && { mail: Object.fromEntries(takenMail.map((key) => [key, null])) }),
      ...(Object.keys(calls).length === 1 && { phase: decision.phaseAfter("BATCH_CLOSED") }),
    },
  });
}
