// Routes the writes that a checkpoint shows through the policies and the written rule.
import { hasRoomForMail } from "../../calls/mail.ts";
import { type CallFacts, matchTruth } from "../../policies/facts.ts";
import { leavesOf } from "../../policies/formula.ts";
import type { Machine } from "../../policies/rules.ts";
import { type Judgement, stricter } from "../../policies/verdict.ts";
import { isPutBack, type Writer, type WriteStep, writeStep } from "../../policies/written.ts";
import type { Decision } from "../decision.ts";
import { counts, inDoubt, isOpenWork, matchesOf, NOT_JUDGED, pastWith } from "../judged-calls.ts";
import { callOf, workOf } from "../lookup.ts";
import type { Taken, WrittenFiles } from "../schema/checkpoints.ts";
import type { DataOf } from "../schema/events.ts";
import type { InputOf } from "../schema/inputs.ts";
import type { JudgedCall } from "../schema/programs.ts";
import type { Next, SessionState } from "../schema/state.ts";
import type { DeniedWrites, FailingCall, PendingWrite } from "../schema/written.ts";
import { describeJudgement, judgeFacts } from "./policies.ts";

type Changed = DataOf<"files.changed">;

const NONE_DENIED: DeniedWrites = { pending: [], calls: {} };
/** Of one call. With more, it fails and nobody is asked. */
const MAX_CHANGE_SETS = 16;

/** Without the calls that have ended. */
export function deniedWritesOf(state: SessionState): DeniedWrites {
  const { pending, calls } = state.deniedWrites ?? NONE_DENIED;
  return {
    pending,
    calls: Object.fromEntries(Object.entries(calls).filter(([id]) => isOpenWork(state, id))),
  };
}

function isUsersJob(state: SessionState, id: string): boolean {
  return state.jobs[workOf(id)]?.owner === "user";
}

/** A process that the model left in the background is the model's too. With no call beside it, the user may have written. */
function writerOf(state: SessionState, { by, job_id, background }: Changed, { handBack }: Taken): Writer {
  if (by === "overlap" || (by === "outside" && background)) return "uncertain";
  if (by === "call") return "agent";
  if (job_id === undefined || isUsersJob(state, job_id)) return "exempt";
  if (state.jobs[job_id]?.child === undefined) return "agent";
  return handBack ? "hand_back" : "exempt";
}

/** The calls that may have written, each nested one followed by its cell. */
function callsBehind(state: SessionState, { tool_call_id, job_id, candidates = [] }: Changed): string[] {
  const ids = [tool_call_id ?? job_id ?? candidates].flat().map(callOf);
  const withCells = ids.flatMap((id) => [id, state.nestedCalls?.[id]?.parent ?? id]);
  return [...new Set(withCells)].filter((id) => !isUsersJob(state, id));
}

interface Write extends WrittenFiles {
  /** The `writes` matches that hold, and that no call was judged for when it started. */
  atoms: string[];
  /** Its own, with those of its call. */
  facts: CallFacts;
}

function writesIn(written: readonly WrittenFiles[], call: CallFacts, judged: readonly string[]): Write[] {
  return written.flatMap(({ facts: { yes = [], values }, files }) => {
    const atoms = yes.filter((atom) => !judged.includes(atom));
    const { times: _, ...once } = call;
    const facts = { ...once, yes: [...new Set([...(call.yes ?? []), ...yes])], ...(values && { values }) };
    return atoms.length === 0 ? [] : [{ atoms, facts, files }];
  });
}

/** A hand-back's writes were judged with their calls and their past. Only what is denied whatever those are is left. */
function isDeniedAnyway({ config }: Decision, { policy }: Judgement, { facts, atoms }: Write): boolean {
  const others = Object.keys(config.policies?.atoms ?? {}).filter((atom) => !atoms.includes(atom));
  return !policy.when && !policy.unless && matchTruth(policy.match, inDoubt(facts, others)) === "yes";
}

/** A policy may be about one file, or about all that a call wrote. */
function judgementsOn(
  decision: Decision,
  id: string,
  call: JudgedCall,
  write: Write,
  all: CallFacts,
): Judgement[] {
  const readings =
    all.yes?.length === write.facts.yes?.length
      ? [write.facts]
      : [write.facts, { ...write.facts, yes: all.yes }];
  return readings
    .flatMap((facts) => judgeFacts(decision, id, facts, call.answered).judgements)
    .filter(({ policy }) => leavesOf(policy.match).some((atom) => write.atoms.includes(atom)))
    .map((it) =>
      it.outcome === "ask" && call.approved.includes(it.policy.name) ? { ...it, outcome: "allow" } : it,
    );
}

/** A tally counts the call once, and a remembered condition sees each value. */
function startsIn(machine: Machine, writes: readonly Write[], call: CallFacts, isSure: boolean): CallFacts[] {
  const wasCounted = machine.type === "atLeast" && matchTruth(machine.match, call) !== "no";
  const counted = wasCounted ? [] : writes.filter(({ facts, atoms }) => counts(machine, facts, atoms));
  const leaves = matchesOf(machine).flatMap(leavesOf);
  return (machine.type === "atLeast" ? counted.slice(0, 1) : counted).map(({ facts, atoms }) =>
    isSure ? facts : inDoubt(facts, machine.type === "atLeast" ? leaves : atoms),
  );
}

function failingAfter(earlier: FailingCall | undefined, verdict: PendingWrite, mayAsk: boolean): FailingCall {
  const { from, to, files, policies } = verdict;
  const { law, says } = policies[0] as PendingWrite["policies"][number];
  const question: FailingCall["question"] =
    earlier === undefined ? { laws: [], changes: [] } : earlier.question;
  const isOpen = question && !question.ended && question.changes.length < MAX_CHANGE_SETS;
  if (!mayAsk || verdict.step !== "ask" || !isOpen) return { law, says };
  const laws = [...new Set([...question.laws, ...policies.map((it) => it.law)])];
  return { law, says, question: { laws, changes: [...question.changes, { from, to, files }] } };
}

function withPending(state: SessionState, verdict: PendingWrite): Next {
  const { pending, calls } = deniedWritesOf(state);
  const failing = verdict.calls.map((id) => [id, failingAfter(calls[id], verdict, id in state.calls)]);
  return {
    deniedWrites: { pending: [...pending, verdict], calls: { ...calls, ...Object.fromEntries(failing) } },
  };
}

/** It follows the `files.changed` that `changed` is the data of. */
export function judgeWrites(decision: Decision, changed: Changed, taken: Taken): void {
  const { state } = decision;
  const { written } = taken;
  const writer = writerOf(state, changed, taken);
  if (written === undefined || writer === "exempt") return;
  const behind = callsBehind(state, changed);
  const [id = ""] = behind;
  const judged = behind.map((each) => state.judgedCalls?.[each] ?? NOT_JUDGED);
  const approved = judged.flatMap((each) => each.approved);
  const call = { ...(writer === "agent" ? (judged[0] ?? NOT_JUDGED) : NOT_JUDGED), approved };
  const writes = writesIn(
    written,
    call.facts,
    judged.flatMap(({ facts }) => facts.yes ?? []),
  );
  const all = { yes: [...new Set(writes.flatMap(({ facts }) => facts.yes ?? []))] };
  const canWait = state.phase !== "stopping" && behind.some((each) => state.calls[each]?.startedAt != null);
  const verdicts = writes.map((write) => {
    const said = judgementsOn(decision, id, call, write, all);
    const judgements =
      writer === "hand_back" ? said.filter((it) => isDeniedAnyway(decision, it, write)) : said;
    const outcome = judgements.map((it) => it.outcome).reduce(stricter, "allow");
    const deciding = judgements.filter((it) => it.outcome === outcome);
    return { write, deciding, step: writeStep({ outcome, writer, canWait }) };
  });

  const describe = (step: WriteStep) => {
    const found = verdicts.filter((it) => it.step === step);
    const described = found.flatMap(({ write, deciding }) =>
      deciding.map((it) => describeJudgement(decision, write.facts, it)),
    );
    const policies = described.filter(({ law }, at) => described.findIndex((it) => it.law === law) === at);
    return {
      from: changed.from,
      to: changed.to,
      files: found.flatMap(({ write }) => write.files),
      step,
      policies,
    };
  };
  const [kept, ...refused] = [describe("keep"), describe("put_back"), describe("fail"), describe("ask")];
  const staying = verdicts.filter(({ step }) => !isPutBack(step)).map(({ write }) => write);
  let past =
    writer === "hand_back"
      ? {}
      : pastWith(decision, id, (machine) => startsIn(machine, staying, call.facts, writer === "agent"));
  const calls = behind.filter((each) => isOpenWork(state, each));
  for (const each of refused) {
    if (each.policies[0] === undefined) continue;
    const verdict = { ...each, calls, law: each.policies[0].law };
    const next = { ...withPending(decision.state, verdict), ...past };
    decision.emit({ type: "writes.judged", rule: "written", data: { ...verdict, writer }, next });
    past = {};
  }
  if (kept.policies.length === 0 && !("policyPast" in past)) return;
  const data = { ...kept, calls: [], writer, ...(kept.policies[0] && { law: kept.policies[0].law }) };
  decision.emit({ type: "writes.judged", rule: "written", data, next: past });
}

/** The model hears of it in its call's result, or else with its next request. */
export function takeHandledWrites(decision: Decision, input: InputOf<"writes_handled">): void {
  const { note, kept_at, failures, shown } = input;
  const denied = deniedWritesOf(decision.state);
  const [handled, ...pending] = denied.pending;
  if (handled === undefined) return;
  const calls = { ...denied.calls };
  const told = handled.calls.filter((id) => id in calls);
  for (const id of told) {
    const { question, ...failing } = calls[id] as FailingCall;
    const asks = question && shown && failures === 0 && { question: { ...question, shown } };
    calls[id] = { ...failing, note, ...asks };
  }
  const mailed = told.length === 0 && hasRoomForMail(Object.keys(decision.state.mail).length);
  const { step, law } = handled;
  decision.emit({
    type: "writes.handled",
    rule: "written",
    data: { step, law, calls: told, note, ...(kept_at && { kept_at }), failures, mailed },
    next: {
      deniedWrites: { pending, calls },
      ...(mailed && { mail: { [decision.nextSequence]: { kind: "reminder" } } }),
    },
  });
}
