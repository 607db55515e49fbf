// A finite alphabet of what can happen to a session, and the real input that each move stands for.
import * as z from "zod";
import { NO_USAGE } from "../../model/common/usage.ts";
import { NO_OWN_TRUNCATION } from "../../model/output/truncation.ts";
import { alarmsOf } from "../../model/session/clock.ts";
import { hasRunningWork, liveJobs, startedCalls, workOf } from "../../model/session/lookup.ts";
import type { RewindTarget } from "../../model/session/rewind-target.ts";
import type { Intent, Report, TextRef, ToolTraits, WorkEnd } from "../../model/session/schema/facts.ts";
import type { Input, InputOf } from "../../model/session/schema/inputs.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import type { Finish } from "../../model/turn/reply.ts";
import type { FailureKind } from "../../model/turn/retry.ts";
import { isOpen } from "../../model/turn/turn.ts";

/** What a provider, a piece of work or the clock reports. */
export const EffectMove = z.enum([
  "answer",
  "answer_off_schema",
  "blank_reply",
  "cut_reply",
  "refusal",
  "call_unsafe",
  "call_mixed_batch",
  "call_badly",
  "call_jobs_wait",
  "call_jobs_cancel",
  "passing_failure",
  "lasting_failure",
  "oldest_work_returns",
  "newest_work_throws",
  "alarm",
  "late_alarm",
]);

/** Those, and what a user or the machine does. */
export const Move = z.enum([
  ...EffectMove.options,
  "message",
  "resume",
  "command",
  "cancel",
  "close",
  "crash",
  "rewind",
]);
export type Move = z.infer<typeof Move>;

export interface World {
  session: SessionState;
  now: number;
  /** What a rewind goes back to, in a scene that has a target. */
  target?: RewindTarget | undefined;
}

const common = { truncation: NO_OWN_TRUNCATION, readOnly: false, detaches: true };
export const TOOLS: ToolTraits[] = [
  { ...common, name: "bash", replay: "unsafe" },
  { ...common, name: "read", replay: "safe", readOnly: true, detaches: false },
  { ...common, name: "jobs", replay: "safe", detaches: false },
];

/** No rule reads a text, so one serves for all. */
export const TEXT: TextRef = { $text: "0".repeat(64), bytes: 1 };
export const REPORT: Report = { output: { bytes: 1, lines: 1, cut: null }, text: TEXT };
const SENT = { usage: NO_USAGE, request: { sha256: TEXT.$text, bytes: 1, renderer: 1 } };
const RUN: Intent = { kind: "run", narrowTo: null };
const DENIED: Intent = { kind: "run", narrowTo: null, deniedBy: TEXT };

/** Long enough for several alarms to fall due together. */
const LATE_MS = 100;

type Parts = InputOf<"reply">["parts"];

/** Every input that brings an id also makes an event, so the sequence keeps ids apart. */
export function freshId({ session }: World, prefix: string, index = 0): string {
  return `${prefix}_${(session.sequence * 16 + index).toString(16).padStart(32, "0")}`;
}

function requestIsOut({ request }: SessionState): boolean {
  return request !== null && request.sentAt !== null;
}

/** The calls and jobs that have yet to report their end. */
function runningWork(session: SessionState): string[] {
  const calls = startedCalls(session).filter(hasRunningWork);
  return [...liveJobs(session), ...calls.map((call) => workOf(call.id))];
}

function reply(world: World, parts: Parts, finish: Finish = "stop"): InputOf<"reply"> | null {
  if (!requestIsOut(world.session)) return null;
  const blank = !parts.some((part) => part.type === "text");
  const id = freshId(world, "message");
  return { type: "reply", now: world.now, id, parts, blank, finish, promptBytes: 1, ...SENT };
}

export function calls(world: World, ...wanted: [name: string, intent: Intent][]): Input | null {
  const parts: Parts = wanted.map(([name, intent], index) => {
    return { type: "tool_call", id: freshId(world, "call", index), name, arguments: TEXT, intent };
  });
  return reply(world, parts);
}

export function failure({ session, now }: World, kind: FailureKind): InputOf<"failure"> | null {
  if (!requestIsOut(session)) return null;
  const failure = { kind, retryAfterMs: null, silentMs: 0 };
  return { type: "failure", now, failure, status: null, error: TEXT, ...SENT };
}

function workEnd({ session, now }: World, index: number, end: WorkEnd): Input | null {
  // A child's job ends with a report instead.
  const work = runningWork(session)
    .filter((id) => session.jobs[id]?.child === undefined)
    .at(index);
  return work === undefined ? null : { type: "end", now, work, end, report: REPORT };
}

/** A reading of the clock, with the reports that the alarms due by then ask for, and no others. */
export function clockAt(session: SessionState, now: number): Input {
  const read = alarmsOf(session).flatMap(({ at, reads }) => (at <= now && reads ? [reads] : []));
  return { type: "clock", now, reports: Object.fromEntries(read.map((work) => [work, REPORT])) };
}

/** Infinity if there is none. */
export function nextAlarm(session: SessionState): number {
  return Math.min(...alarmsOf(session).map(({ at }) => at));
}

export function awaitsReport(session: SessionState): boolean {
  if (session.errand) return true;
  return requestIsOut(session) || runningWork(session).length > 0 || nextAlarm(session) < Infinity;
}

function alarm({ session, now }: World, lateMs: number): Input | null {
  const at = nextAlarm(session);
  return at === Infinity ? null : clockAt(session, Math.max(now, at) + lateMs);
}

/** As in the engine, an open turn is halted first, and one rewind waits for another. */
function rewind({ session, now, target }: World): Input | null {
  if (target === undefined || session.rewinding !== null) return null;
  return isOpen(session.phase) ? { type: "halt", now } : { type: "rewind", now, past: target.past };
}

const INPUTS: Record<Move, (world: World) => Input | null> = {
  answer: (world) => reply(world, [{ type: "text", text: TEXT }]),
  answer_off_schema: (world) => {
    const answer = reply(world, [{ type: "text", text: TEXT }]);
    return answer && { ...answer, conformity: { conforms: false, problems: TEXT } };
  },
  blank_reply: (world) => reply(world, []),
  cut_reply: (world) => reply(world, [{ type: "text", text: TEXT }], "length"),
  refusal: (world) => reply(world, [], "refusal"),
  call_unsafe: (world) => calls(world, ["bash", RUN]),
  call_mixed_batch: (world) => calls(world, ["read", RUN], ["read", RUN], ["bash", RUN]),
  call_badly: (world) => calls(world, ["nonesuch", RUN], ["bash", { kind: "malformed" }], ["bash", DENIED]),
  call_jobs_wait: (world) => calls(world, ["jobs", { kind: "jobs", action: "wait", job: null }]),
  call_jobs_cancel: (world) => calls(world, ["jobs", { kind: "jobs", action: "cancel", job: null }]),
  passing_failure: (world) => failure(world, "server"),
  lasting_failure: (world) => failure(world, "auth"),
  oldest_work_returns: (world) => workEnd(world, 0, { kind: "returned", exitCode: 0 }),
  newest_work_throws: (world) => workEnd(world, -1, { kind: "threw", error: TEXT }),
  alarm: (world) => alarm(world, 0),
  late_alarm: (world) => alarm(world, LATE_MS),
  message: (world) => {
    const message = { id: freshId(world, "message"), text: TEXT };
    return { type: "message", now: world.now, message, turnId: freshId(world, "turn") };
  },
  resume: (world) => ({ type: "resume", now: world.now, turnId: freshId(world, "turn") }),
  command: (world) => ({ type: "command", now: world.now, job: freshId(world, "job"), arguments: TEXT }),
  cancel: ({ now }) => ({ type: "cancel", now }),
  close: ({ now }) => ({ type: "close", now }),
  // All that the rules learn of a crash is that a new owner has come.
  crash: ({ now }) => ({ type: "open", now, rerunsJobs: true }),
  rewind,
};

/** As in the loop, only a crash gets ahead of a due alarm. */
export function inItsTurn(world: World, input: Input | null): Input | null {
  if (input === null || input.type === "clock" || input.type === "open") return input;
  return nextAlarm(world.session) <= world.now ? null : input;
}

/** Null if the move cannot happen now. */
export function inputFor(world: World, move: Move): Input | null {
  return inItsTurn(world, INPUTS[move](world));
}
