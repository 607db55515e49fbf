// The one function that makes events. It routes an input to the rules, then advances the turn.

import { hasRoomForMail } from "../calls/mail.ts";
import { allTokens, usageSince } from "../common/usage.ts";
import type { UserCode } from "../policies/remembered.ts";
import { isOpen } from "../turn/turn.ts";
import { isAsking } from "./approval-lookup.ts";
import { takeClock } from "./clock.ts";
import { Decision } from "./decision.ts";
import { callOf, configOf, liveJobs, modelJobs, resetSlots, startedCalls } from "./lookup.ts";
import { pastWithAdded, unreadJobs } from "./policy-past.ts";
import { advance } from "./routes/advance.ts";
import { takeAnswer, takeSubagentQuestions, withdrawQuestions } from "./routes/approvals.ts";
import { continueIfSuspended } from "./routes/blocked-turn.ts";
import { payBill } from "./routes/budgets.ts";
import { endCall } from "./routes/calls.ts";
import { recordCheckpoint } from "./routes/checkpoints.ts";
import { takeOutline, takeSummary } from "./routes/compaction.ts";
import { takeFailure } from "./routes/failures.ts";
import { restartJobs } from "./routes/job-reruns.ts";
import { endJob, startCommand, stopJob } from "./routes/jobs.ts";
import { takeMemoryWrite } from "./routes/memories.ts";
import { endNestedCall, startNestedCall } from "./routes/nested-calls.ts";
import { judgeProgram } from "./routes/programs.ts";
import { takeProtectedChanges } from "./routes/protection.ts";
import { recover } from "./routes/recovery.ts";
import { takeReply } from "./routes/requests.ts";
import { forkSession, leaveForFork, pollRewind, rewindSession } from "./routes/rewind.ts";
import { takeSnapshot } from "./routes/snapshots.ts";
import {
  assignSubagent,
  dismissSubagent,
  resumeSubagents,
  setAsideAskingSubagents,
  takeSubagentReport,
} from "./routes/subagents.ts";
import { stopProcesses, takeProcessesStopped } from "./routes/task-timers.ts";
import { tokensOfSetup } from "./routes/token-estimate.ts";
import { stopTurn } from "./routes/turn-end.ts";
import { postMessage, resumeTurn, takeMessage, takeResume } from "./routes/turns.ts";
import { completeUndo, startUndo } from "./routes/undo.ts";
import { takeSuite } from "./routes/verify.ts";
import { takeHandledWrites } from "./routes/written.ts";
import { endAfterWrites } from "./routes/written-calls.ts";
import type { Config } from "./schema/config.ts";
import type { Event } from "./schema/events.ts";
import type { Input, InputOf, SetupAndConfig } from "./schema/inputs.ts";
import type { Next, SessionState } from "./schema/state.ts";

/** Raised with any change to what `decide` makes of an input. Each record carries it. */
export const RULES_VERSION = 4;

/** The first released version. Each later one only adds facts, and decides an older input as it was decided then. */
export const OLDEST_RULES_KEPT = 3;

const confinementOf = ({ sandbox }: Config) => sandbox && { sandbox };

function create(decision: Decision, { name, setup, config, message }: InputOf<"create">): void {
  const next = { config, ...(config.compaction && { contextTokens: tokensOfSetup(setup) }) };
  const data = {
    name,
    ...setup,
    ...confinementOf(config),
    ...(config.origin && { parent_id: config.origin.parent }),
  };
  decision.emit({ type: "session.created", rule: "session", data, next });
  if (message !== null) postMessage(decision, message);
}

/** What was measured or learned under settings that no longer hold. */
function outdatedBy(state: SessionState, config: Config): Next {
  const earlier = configOf(state);
  const isSame = (one: unknown, other: unknown): boolean => JSON.stringify(one) === JSON.stringify(other);
  return {
    ...(!earlier.compaction && resetSlots(state, ["contextTokens"])),
    ...(state.windows && !isSame(earlier.compaction?.windows, config.compaction?.windows) && { windows: {} }),
    // What changes while they are off is nobody's, so the next one must not be compared with the last.
    ...(state.checkpoint && !config.checkpoints && { checkpoint: { digest: null, missed: [] } }),
    ...(earlier.verify?.command !== config.verify?.command && resetSlots(state, ["verifying"])),
  };
}

function configure(
  decision: Decision,
  { setup, config, intents, added }: SetupAndConfig & Pick<InputOf<"configure">, "intents" | "added">,
): void {
  const calls = Object.entries(decision.state.calls).map(([id, call]) => [
    id,
    { ...call, intent: intents?.[id] ?? call.intent },
  ]);
  const note = hasRoomForMail(Object.keys(decision.state.mail).length) ? added?.note : undefined;
  const next: Next = {
    config,
    ...(added && pastWithAdded(decision.state, added.memory)),
    ...(note && { mail: { [decision.nextSequence]: { kind: "reminder" } } }),
    ...(intents && { calls: Object.fromEntries(calls) }),
    ...outdatedBy(decision.state, config),
    ...unreadJobs(decision.state, config),
  };
  decision.emit({
    type: "session.configured",
    rule: "session",
    data: { ...setup, ...confinementOf(config), ...(note && { note }) },
    next,
  });
}

function endWork(decision: Decision, input: InputOf<"end">): void {
  const { work } = input;
  recordCheckpoint(decision, input.checkpoint, work);
  const ended = endAfterWrites(decision, input);
  if (ended === null) return;
  const call = startedCalls(decision.state).find(({ id }) => id === callOf(work));
  const nested = decision.state.nestedCalls?.[callOf(work)];
  if (call !== undefined) endCall(decision, call, ended);
  else if (nested !== undefined) endNestedCall(decision, callOf(work), nested, ended);
  else if (work in decision.state.jobs) endJob(decision, work, ended);
}

function cancel(decision: Decision): void {
  // Otherwise the calls that a crash held back would still run with the next prompt.
  if (decision.state.phase === "interrupted") resumeTurn(decision);
  continueIfSuspended(decision);
  stopTurn(decision, "cancel");
  // A turn that is being closed is stopping already, and has kept its questions.
  withdrawQuestions(decision);
  // A turn that has ended may have left jobs running.
  for (const id of modelJobs(decision.state)) stopJob(decision, id, "cancel");
}

function close(decision: Decision): void {
  setAsideAskingSubagents(decision);
  stopTurn(decision, "close");
  for (const id of liveJobs(decision.state)) stopJob(decision, id, "close");
}

const ROUTES: { [Type in Input["type"]]: (decision: Decision, input: InputOf<Type>) => void } = {
  create,
  configure,
  open: recover,
  message: takeMessage,
  resume: takeResume,
  reply: takeReply,
  failure: takeFailure,
  outline: takeOutline,
  summary: takeSummary,
  tree: takeSnapshot,
  checkpoint: (decision, { checkpoint }) => recordCheckpoint(decision, checkpoint),
  suite: takeSuite,
  stop_processes: stopProcesses,
  processes_stopped: takeProcessesStopped,
  nested_call: startNestedCall,
  end: endWork,
  assign: assignSubagent,
  dismiss: dismissSubagent,
  report: takeSubagentReport,
  clock: takeClock,
  remember: takeMemoryWrite,
  protected: takeProtectedChanges,
  program: judgeProgram,
  writes_handled: (decision, input) => {
    takeHandledWrites(decision, input);
    recordCheckpoint(decision, input.checkpoint);
  },
  command: startCommand,
  stop_job: (decision, { job }) => {
    const open = decision.state.jobs[job];
    if (open === undefined) return;
    if (isAsking(open)) continueIfSuspended(decision);
    stopJob(decision, job, "cancel");
  },
  cancel,
  close,
  halt: (decision) => {
    continueIfSuspended(decision);
    stopTurn(decision, "rewind");
  },
  approval: takeAnswer,
  subagent_questions: takeSubagentQuestions,
  rewind: rewindSession,
  fork: (decision, input) => {
    forkSession(decision, input);
    if (input.latest !== null) configure(decision, input.latest);
  },
  leave: leaveForFork,
  undo: startUndo,
  undone: completeUndo,
};

function route<Type extends Input["type"]>(decision: Decision, type: Type, input: InputOf<Type>): void {
  ROUTES[type](decision, input);
}

/** `code` runs the functions of remembered conditions. Without it, their answers are those that the input records. */
export function decide(state: SessionState, input: Input, code?: UserCode): Event[] {
  const decision = new Decision(state, input, code);
  route(decision, input.type, input);
  if (input.funds !== undefined && (input.type === "end" || input.type === "clock")) {
    // Nobody knows what model a tool's own tokens went to, so they have no price.
    payBill(decision, { tokens: allTokens(usageSince(state.usage, decision.state.usage)), usd: 0 });
  }
  const { phase, stopping } = decision.state;
  const isClosing = stopping?.reason === "close";
  const continues = input.type === "cancel" || (!isClosing && (isOpen(phase) || input.type === "resume"));
  if (continues && !decision.startsNothing) resumeSubagents(decision);
  if (isOpen(decision.state.phase) && !decision.startsNothing) restartJobs(decision);
  pollRewind(decision);
  advance(decision);
  return decision.events;
}
