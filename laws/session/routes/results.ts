// What a result tells of the work.
import { addUsage, NO_USAGE, usageSince } from "../../../model/common/usage.ts";
import { limitsFor, NO_OWN_TRUNCATION } from "../../../model/output/truncation.ts";
import { MAX_WINDOW_BYTES, noticeOf, type OutputLimits, outputWindow } from "../../../model/output/window.ts";
import { admitFrame, lineVerdict, ProtocolFault } from "../../../model/python/frames.ts";
import { type Event, isNested } from "../../../model/session/schema/events.ts";
import type { Report, WorkEnd } from "../../../model/session/schema/facts.ts";
import type { Input } from "../../../model/session/schema/inputs.ts";
import type { OpenCall, OpenJob, SessionState } from "../../../model/session/schema/state.ts";
import { same } from "../../law.ts";
import { jobIdOf, settingsOf, toolOf } from "../reading.ts";
import { endOfWork, leaves, shows, slotAfter } from "./facts.ts";
import { routeLaw } from "./form.ts";

type Work = Pick<OpenCall, "name" | "intent"> | OpenJob;

function askedCap(work: Work): number | null {
  if (!("intent" in work)) return work.narrowTo;
  return work.intent.kind === "run" ? work.intent.narrowTo : null;
}

function outputLimits(state: SessionState, work: Work): OutputLimits {
  const own = toolOf(state, work.name)?.truncation ?? NO_OWN_TRUNCATION;
  return limitsFor(settingsOf(state).rules.truncation, own, askedCap(work));
}

function reportOn(
  job: string,
  input: Input,
  before: SessionState,
): { report: Report; end?: WorkEnd } | undefined {
  if (input.type === "clock") return input.reports[job] && { report: input.reports[job] };
  return (input.type === "end" || input.type === "report") && input.work === job
    ? endOfWork(before, input)
    : undefined;
}

const NO_OUTPUT = { output: { produced_bytes: 0, kept_bytes: 0, dropped_bytes: 0 }, text: undefined };

function resultFields(
  limits: OutputLimits,
  report: Report,
  end: WorkEnd | undefined,
): Record<string, unknown> {
  const { output, artifact, frames, warnings } = report;
  const { keptBytes, droppedBytes } = outputWindow(limits, output);
  const refusals = frames?.count ? frames : undefined;
  const fault = frames?.fault && lineVerdict(frames.fault);
  return {
    output: {
      produced_bytes: output.bytes,
      kept_bytes: keptBytes,
      dropped_bytes: droppedBytes,
      artifact: artifact?.path,
    },
    text: report.text,
    notice: noticeOf(limits, output, artifact?.bytes ?? 0) ?? undefined,
    error_lines: droppedBytes > 0 ? report.errorLines : undefined,
    images: report.images,
    instructions: report.instructions,
    details: report.details,
    diagnostics: warnings?.texts,
    diagnostics_count: warnings?.count,
    refused_frames: refusals?.refused.map(admitFrame).filter((verdict) => verdict !== "accepted"),
    refused_frames_count: refusals?.count,
    protocol_fault: ProtocolFault.options.find((kind) => kind === fault),
    exit_code: end?.kind === "returned" ? (end.exitCode ?? undefined) : undefined,
    error: end?.kind === "threw" ? end.error : undefined,
  };
}

export const result_holds_all_that_was_reported = routeLaw({
  says: "a result holds the work's text, warnings, images, exit code and error, counts every byte as kept or dropped under that work's limits, and invents nothing",
  on: {
    "tool.completed"({ data }, { before, input }) {
      const call = before.calls[data.tool_call_id] ?? before.nestedCalls?.[data.tool_call_id];
      if (data.job_status !== undefined) return true;
      const isWait = call?.intent.kind === "jobs";
      const work = isWait ? before.jobs[data.job_id ?? ""] : call;
      const reported = reportOn(isWait ? (data.job_id ?? "") : jobIdOf(data.tool_call_id), input, before);
      if (work === undefined || reported === undefined)
        return data.status !== "detached" || isWait ? shows(data, NO_OUTPUT) : false;
      const end = data.status === "detached" ? undefined : reported.end;
      const usage = isWait ? undefined : reported.report.usage;
      return shows(data, { ...resultFields(outputLimits(before, work), reported.report, end), usage });
    },
    "job.detached"({ data }, { before, input }) {
      const [job, reported] = [before.jobs[data.job_id], reportOn(data.job_id, input, before)];
      return (
        !!job &&
        !!reported &&
        shows(data, resultFields(outputLimits(before, job), reported.report, undefined))
      );
    },
    "job.ended"({ data }, { before, input }) {
      const job = before.jobs[data.job_id] as OpenJob;
      const reported = input.type === "clock" ? undefined : reportOn(data.job_id, input, before);
      const counted = job.job.kept + job.job.dropped;
      if (reported === undefined) return shows(data, { ...NO_OUTPUT, written_bytes: counted });
      const { report, end } = reported;
      return shows(data, {
        ...resultFields(outputLimits(before, job), report, end),
        written_bytes: Math.max(counted, report.output.bytes),
        usage: report.usage && usageSince(job.charged, report.usage),
      });
    },
    "job.started"({ data, next }, { before, input, record }) {
      const job = next.jobs?.[data.job_id] as OpenJob;
      const report = reportOn(data.job_id, input, before)?.report;
      const call = Object.entries(record.before.calls).find(([id]) => jobIdOf(id) === data.job_id)?.[1];
      const written = report?.output.bytes ?? 0;
      const { bytes } = outputLimits(before, job);
      const kept = bytes === MAX_WINDOW_BYTES ? written : Math.min(written, bytes);
      return (
        data.written_bytes === written &&
        shows(job, { narrowTo: call ? askedCap(call) : null, charged: report?.usage ?? NO_USAGE }) &&
        shows(job.job, { kept, dropped: written - kept })
      );
    },
  },
});

function tokensIn(event: Event) {
  const endsTurn = event.type.startsWith("turn.");
  return "usage" in event.data && !endsTurn && !isNested(event) ? event.data.usage : undefined;
}

export const every_token_is_counted_once = routeLaw({
  says: "the totals of a session and of its turn grow by exactly the tokens that each request, call, job and subagent reports",
  on: {
    "turn.started": (event, { before }) =>
      same(event.next.turnUsage, NO_USAGE) && leaves(event, before, "usage"),
    "session.forked": ({ next }) => same(next.usage, NO_USAGE),
  },
  otherwise(event, { before }) {
    const tokens = tokensIn(event);
    return (["usage", "turnUsage"] as const).every((total) =>
      tokens === undefined
        ? leaves(event, before, total)
        : same(slotAfter(event, before, total), addUsage(before[total], tokens)),
    );
  },
});
