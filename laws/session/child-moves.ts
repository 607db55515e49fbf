// The alphabet of a parent: some of the plain moves, and what it and its children do to each other.
import * as z from "zod";
import { NO_USAGE } from "../../model/common/usage.ts";
import { rewindTargetAt } from "../../model/session/rewind-target.ts";
import type { WorkEnd } from "../../model/session/schema/facts.ts";
import type { Input, InputOf } from "../../model/session/schema/inputs.ts";
import type { SubagentEnd } from "../../model/session/schema/subagents.ts";
import { type SubagentJob, subagentJobs } from "../../model/session/subagent-lookup.ts";
import { BUDGETS } from "./long-run-moves.ts";
import { calls, freshId, inItsTurn, inputFor, Move, REPORT, TEXT, type World } from "./moves.ts";
import { take, type WorldStep } from "./stepping.ts";

const PlainMove = Move.extract([
  "answer",
  "call_jobs_wait",
  "call_jobs_cancel",
  "lasting_failure",
  "alarm",
  "message",
  "resume",
  "cancel",
  "close",
  "crash",
  "rewind",
]);

const OwnMove = z.enum([
  "spawn",
  "spawn_again",
  "reassign",
  "dismiss",
  "call_collect",
  "collect_returns",
  "child_answers",
  "child_hands_back",
  "child_gives_up",
  "alarm_after_progress",
  "fork",
]);
type OwnMove = z.infer<typeof OwnMove>;

export const ParentMove = z.enum([...PlainMove.options, ...OwnMove.options]);
export type ParentMove = z.infer<typeof ParentMove>;

export interface ParentWorld extends World {
  /** The first child that it spawned, with that assignment's job. A fork has none. */
  eldest?: { child: string; job: string } | undefined;
}

const FUNDS = { budgets: BUDGETS, unpriced: [] };
const BIRTH = { name: null, model: "model", workspace: "shared" } as const;

const ANSWERED: SubagentEnd = {
  standing: { turn: "answered", unread: false },
  usage: { ...NO_USAGE, output_tokens: 3 },
  head: TEXT.$text,
};
const GAVE_UP: SubagentEnd = {
  ...ANSWERED,
  standing: { turn: "cancelled", unread: false },
  unfinished: { paths: TEXT, folder: "/" },
};

const ABSENT = { kind: "absent" } as const;
const FILE = { kind: "file", version: 1, executable: false } as const;
const HANDED_BACK: SubagentEnd = {
  ...ANSWERED,
  handBack: { paths: TEXT, conflicts_folder: "/", facts: [{ base: ABSENT, parent: ABSENT, child: FILE }] },
};

function assign(world: World, child_id: string, birth: InputOf<"assign">["birth"]): Input {
  const task = { job_id: freshId(world, "job"), prompt: TEXT, label: TEXT };
  return {
    type: "assign",
    now: world.now,
    child_id,
    ...task,
    birth,
    running: subagentJobs(world.session).length,
  };
}

function awake({ session }: World, index: number): SubagentJob | undefined {
  return subagentJobs(session)
    .filter(({ child }) => !child.asleep)
    .at(index);
}

function report(world: World, index: number, child: SubagentEnd): Input | null {
  const work = awake(world, index)?.id;
  if (work === undefined) return null;
  const end: WorkEnd =
    child.standing.turn === "answered"
      ? { kind: "returned", exitCode: null }
      : { kind: "threw", error: TEXT };
  return { type: "report", now: world.now, work, end, report: REPORT, child, turnId: freshId(world, "turn") };
}

const INPUTS: Record<OwnMove, (world: ParentWorld) => Input | null> = {
  // A cell can ask at any moment, so a spawn needs no call.
  spawn: (world) => assign(world, freshId(world, "session"), BIRTH),
  // The engine does not ask again for a child that it knows to have reported.
  spawn_again: (world) => {
    const [held] = subagentJobs(world.session);
    return held ? assign(world, held.child.id, BIRTH) : null;
  },
  reassign: (world) => (world.eldest ? assign(world, world.eldest.child, null) : null),
  dismiss: (world) => {
    const held = awake(world, 0);
    return held ? { type: "dismiss", now: world.now, child_id: held.child.id } : null;
  },
  call_collect: (world) => calls(world, ["agents", { kind: "run", narrowTo: null, children: "awaits" }]),
  // It claims the report whether or not that is still in the mail.
  collect_returns: (world) => {
    const end = inputFor(world, "oldest_work_returns");
    const collected = world.eldest ? [world.eldest.job] : [];
    return end?.type === "end" ? { ...end, report: { ...REPORT, collected } } : null;
  },
  child_answers: (world) => report(world, 0, ANSWERED),
  child_hands_back: (world) => report(world, -1, HANDED_BACK),
  child_gives_up: (world) => report(world, 0, GAVE_UP),
  alarm_after_progress: (world) => {
    const clock = inputFor(world, "alarm");
    const job = awake(world, 0)?.id;
    if (clock?.type !== "clock" || job === undefined || !(job in clock.reports)) return null;
    return { ...clock, reports: { ...clock.reports, [job]: { ...REPORT, quietMs: 1 } } };
  },
  fork: (world) => {
    const { past } = rewindTargetAt(world.session, [], world.session.sequence);
    return { type: "fork", now: world.now, name: null, from: freshId(world, "session"), past, latest: null };
  },
};

function isOwn(move: ParentMove): move is OwnMove {
  return move in INPUTS;
}

export function takeParentMove(world: ParentWorld, move: ParentMove): WorldStep<ParentWorld> {
  const input = isOwn(move) ? inItsTurn(world, INPUTS[move](world)) : inputFor(world, move);
  const { state, decided } = take(world, input && { ...input, funds: FUNDS });
  if (decided === null) return { state, decided };
  if (move === "fork") return { state: { ...state, eldest: undefined }, decided };
  const spawned = decided.events.find((event) => event.type === "child.spawned")?.data;
  const eldest = state.eldest ?? (spawned && { child: spawned.child_id, job: spawned.job_id });
  return { state: { ...state, eldest }, decided };
}
