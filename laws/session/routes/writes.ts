// Ties the writes that a checkpoint shows to the policies: who is held to them, what is put back, and what is counted.
import { MAX_MAIL } from "../../../model/calls/mail.ts";
import { type CallFacts, matchTruth } from "../../../model/policies/facts.ts";
import { leavesOf } from "../../../model/policies/formula.ts";
import type { CompiledPolicy } from "../../../model/policies/rules.ts";
import { isPutBack, type Writer, WriteStep, writeStep } from "../../../model/policies/written.ts";
import type { Taken } from "../../../model/session/schema/checkpoints.ts";
import type { DataOf } from "../../../model/session/schema/events.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import type { ChangeSet } from "../../../model/session/schema/written.ts";
import { same } from "../../law.ts";
import { sessionLaw } from "../../session-law.ts";
import { historyIn, matchesOf } from "../policy-history.ts";
import { applyingIn } from "../policy-monitor.ts";
import { callIdOf, jobIdOf, without } from "../reading.ts";
import { eventOf, isOpenWork, mailCount, shows } from "./facts.ts";
import { type Context, routeLaw } from "./form.ts";

type Changed = DataOf<"files.changed">;

function writerOf({ jobs }: SessionState, { by, job_id = "", background }: Changed, taken: Taken): Writer {
  if (by === "call") return "agent";
  if (by === "job" && jobs[job_id]?.child) return taken.handBack ? "hand_back" : "exempt";
  if (by === "job") return jobs[job_id]?.owner === "user" ? "exempt" : "agent";
  return by === "overlap" || (by === "outside" && background) ? "uncertain" : "exempt";
}

/** The model's calls that the change names, and the cells that made them. */
function callsBehind({ jobs, nestedCalls }: SessionState, changed: Changed): string[] {
  const named = (changed.candidates ?? [changed.tool_call_id ?? changed.job_id ?? []].flat()).map(callIdOf);
  const all = new Set(named.flatMap((id) => [id, nestedCalls?.[id]?.parent ?? id]));
  return [...all].filter((id) => jobs[jobIdOf(id)]?.owner !== "user");
}

/** Whether the policy denies these matches whatever else the call did, and whatever came before it. */
function alwaysDenies({ match, when, unless }: CompiledPolicy, yes: string[]): boolean {
  const unknown = Object.fromEntries(leavesOf(match).map((atom) => [atom, "program" as const]));
  return !when && !unless && matchTruth(match, { yes, unknown }) === "yes";
}

/** What should become of each group of files that matches something for which its call was not judged. */
function verdictsOn(changed: Changed, { before, input }: Context) {
  const taken = ("checkpoint" in input ? input.checkpoint : undefined) as Taken;
  const writer = writerOf(before, changed, taken);
  const behind = callsBehind(before, changed);
  const judged = behind.map((id) => before.judgedCalls?.[id]);
  const call = writer === "agent" ? judged[0] : undefined;
  const canWait = before.phase !== "stopping" && behind.some((id) => before.calls[id]?.startedAt != null);
  const groups = (writer === "exempt" ? [] : (taken.written ?? []))
    .map(({ facts, files }) => ({
      files,
      atoms: (facts.yes ?? []).filter((atom) => !judged.some((it) => it?.facts.yes?.includes(atom))),
    }))
    .filter(({ atoms }) => atoms.length > 0);
  const factsOf = (atoms: string[]): CallFacts => ({
    ...call?.facts,
    times: undefined,
    yes: [...(call?.facts.yes ?? []), ...atoms],
  });
  const writes = groups.map(({ files, atoms }) => {
    const applying = [atoms, groups.flatMap((it) => it.atoms)]
      .flatMap((yes) => applyingIn(before, { id: behind[0] ?? "", facts: factsOf(yes) }, call?.answered))
      .filter(({ match }) => leavesOf(match).some((atom) => atoms.includes(atom)))
      .filter(({ effect, name }) => effect === "deny" || !judged.some((it) => it?.approved.includes(name)))
      .filter((policy) => writer !== "hand_back" || alwaysDenies(policy, atoms));
    const outcome = (applying.find(({ effect }) => effect === "deny") ?? applying[0])?.effect ?? "allow";
    const laws = applying.filter(({ effect }) => effect === outcome).map(({ name }) => name);
    return { files, atoms, facts: factsOf(atoms), laws, step: writeStep({ outcome, writer, canWait }) };
  });
  return { writer, behind, call, writes };
}

const judgementsIn = ({ record }: Context) =>
  record.events.flatMap((event) => (event.type === "writes.judged" ? [event] : []));

export const no_write_stays_against_a_policy = routeLaw({
  says: "each write that a checkpoint shows is judged with its call, alone and together with that call's other writes, and exactly those that a policy may deny or asks about are put back, or fail the calls that may have made them",
  on: {
    "files.changed"({ data: changed }, context) {
      const { writer, behind, writes } = verdictsOn(changed, context);
      const calls = behind.filter((id) => isOpenWork(context.before, id));
      return WriteStep.options.every((step) => {
        const [given, again] = judgementsIn(context).filter(({ data }) => data.step === step);
        const own = writes.filter((write) => write.step === step);
        if (own.length === 0 && step !== "keep") return given === undefined;
        if (given === undefined) return step === "keep" && own.every(({ laws }) => laws.length === 0);
        const laws = given.data.policies.map(({ law }) => law);
        const files = own.flatMap((write) => write.files);
        return (
          again === undefined &&
          shows(given.data, { from: changed.from, to: changed.to, files, writer, law: laws[0] }) &&
          (step === "keep"
            ? given.data.calls.length === 0 && (laws.length > 0 || given.next.policyPast !== undefined)
            : same(given.data.calls, calls) && same(laws, [...new Set(own.flatMap((write) => write.laws))]))
        );
      });
    },
  },
});

export const write_that_stays_is_counted = routeLaw({
  says: "writes that stay count once for a call that was not counted at its start, and for certain only if they are surely the model's; those put back or handed back do not count",
  on: {
    "files.changed"(event, context) {
      const { before, config } = context;
      if (!config.judgesWrites) return true;
      const { writer, call, writes } = verdictsOn(event.data, context);
      const staying = writes.filter(({ step }) => writer !== "hand_back" && !isPutBack(step));
      const from = event.next.policyPast ?? before.policyPast ?? { version: 0, memory: {} };
      const [to = from, again] = judgementsIn(context).flatMap(({ next }) => next.policyPast ?? []);
      const [was, is] = [historyIn(from.memory), historyIn(to.memory)];
      if (again || to.version !== from.version + Number(!same(was, is))) return false;
      return Object.entries(config.policies?.conditions ?? {}).every(([id, machine]) => {
        const isNew = staying.some(({ atoms, facts }) =>
          matchesOf(machine).some(
            (match) => matchTruth(match, facts) !== "no" && leavesOf(match).some((it) => atoms.includes(it)),
          ),
        );
        if (machine.type === "passed") return same(is.latest, was.latest);
        if (machine.type === "remember")
          return isNew ? id in is.memories : same(is.memories[id], was.memories[id]);
        const isCounted = isNew && matchTruth(machine.match, call?.facts ?? {}) === "no";
        const [least = 0, most = 0] = was.counts[id] ?? [];
        const wanted = [least + Number(isCounted && writer === "agent"), most + Number(isCounted)];
        return same(
          is.counts[id] ?? [0, 0],
          wanted.map((count) => Math.min(count, machine.count)),
        );
      });
    },
  },
});

export const model_is_told_of_each_put_back = routeLaw({
  says: "the model is told of a verdict on writes in the result of each call that it fails, or else by mail, unless the mail is full",
  after: {
    writes_handled(record) {
      const { before, input } = record;
      const [verdict, handled] = [before.deniedWrites?.pending[0], eventOf(record, "writes.handled")];
      if (verdict === undefined) return handled === undefined;
      const { note, kept_at, failures } = input;
      const calls = verdict.calls.filter((id) => isOpenWork(before, id));
      const mailed = calls.length === 0 && mailCount(before) < MAX_MAIL;
      return (
        shows(handled?.data, { law: verdict.law, calls, note, kept_at, failures, mailed }) &&
        same(handled?.next.mail, mailed ? { [before.sequence + 1]: { kind: "reminder" } } : undefined) &&
        calls.every((id) => same(handled?.next.deniedWrites?.calls[id]?.note, note))
      );
    },
  },
});

/** By the id of a running call. Null once something that it wrote is denied, or could not be put back. */
type Askable = Readonly<Record<string, { changes: ChangeSet[]; isPutBack: boolean } | null>>;

export const approval_restores_only_the_writes_shown = sessionLaw<Askable>({
  says: "a person is asked about a call's writes exactly if none was denied, all were put back and its turn goes on, and a yes makes those changes again and no others",
  reads: "records",
  modelOnly: true,
  start: {},
  holds(calls, { type, data }, before, input, { events }) {
    if (type === "writes.applying") return same(calls[data.tool_call_id]?.changes, data.changes);
    if (type === "approval.requested") return !data.writes || calls[data.tool_call.id]?.isPutBack === true;
    if (type !== "tool.completed" || input.type !== "end" || data.tool_call_id !== callIdOf(input.work))
      return true;
    const isAsked = events.some((event) => event.type === "approval.requested" && event.data.writes);
    return isAsked || !calls[data.tool_call_id]?.isPutBack || before.phase === "stopping";
  },
  track(calls, { type, data }, before, input) {
    if (type === "tool.completed") return without(calls, data.tool_call_id);
    if (type === "writes.applying") return { ...calls, [data.tool_call_id]: null };
    if (type !== "writes.judged" && type !== "writes.handled") return calls;
    const after = data.calls.flatMap((id): [string, Askable[string]][] => {
      const earlier = calls[id];
      if (!(id in before.calls) || earlier === null) return [];
      if (data.step !== "ask") return [[id, null]];
      const changes = earlier?.changes ?? [];
      if (type === "writes.judged") {
        const { from, to, files } = data;
        return [[id, { changes: [...changes, { from, to, files }], isPutBack: false }]];
      }
      const isShown = input.type === "writes_handled" && input.shown !== undefined && data.failures === 0;
      return [[id, isShown ? { changes, isPutBack: true } : null]];
    });
    return after.length === 0 ? calls : { ...calls, ...Object.fromEntries(after) };
  },
});
