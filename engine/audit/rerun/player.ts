// Plays one recorded session to the session that repeats it: its replies, its summaries, and the results of the calls
// that do not run again.
import { runsAgain } from "../../../model/audit/rerun.ts";
import { NO_USAGE } from "../../../model/common/usage.ts";
import { awaitedJobs, callOf, workOf } from "../../../model/session/lookup.ts";
import { CANCELLED, notSent } from "../../adapters/providers/failures.ts";
import { idFor, newId } from "../../base/ids.ts";
import type { Loop } from "../../core/loop.ts";
import type { AttemptOutcome, Provider, ReplyBlock } from "../../core/provider.ts";
import type { CommittedEvent, CommittedEventOf } from "../../core/record.ts";
import { Refusal, type Tool, type WorkContext } from "../../core/tool.ts";
import { observeMessage } from "../../session/inbox.ts";
import type { Plan, SessionPlayback } from "../../session/plan.ts";
import { type Checker, titleOf } from "./checker.ts";
import { EventNames, type RecordedReply, type RecordedSpawn, type Recording } from "./recording.ts";
import type { Schedule } from "./schedule.ts";
import { PLAYED_MODEL, PLAYED_SUMMARIZER } from "./settings.ts";
import { kindOfCall } from "./tools.ts";
import type { Translation } from "./translation.ts";
import { type Ending, type FileStep, type LoggedWork, WorkLog, wasCut } from "./work-log.ts";

/** What the players of one tree share. */
export interface PlayerDeps {
  checker: Checker;
  schedule: Schedule;
  translation: Translation;
  isLive: boolean;
  /** The recording was made in this home, and is not an export. */
  isOwn: boolean;
  note(message: string): void;
  /** How many calls of each tool gave their recorded results. */
  played: Map<string, number>;
  addSubagent(id: string, recording: Recording): void;
  /** Makes the changes to files of a call that does not run again. */
  applySteps(cwd: string, steps: readonly FileStep[]): Promise<boolean>;
}

const NO_MORE_REPLIES = notSent("rejected", "the recording has no further reply here");

const callsOf = ({ content }: Pick<RecordedReply, "content">) =>
  content.filter((part) => part.type === "tool_call");

function replyOf(parts: ReplyBlock[], finish: RecordedReply["finish"] = "stop"): AttemptOutcome {
  return { kind: "reply", parts, finish, usage: NO_USAGE };
}

function whenAborted(signal: AbortSignal): Promise<AttemptOutcome> {
  if (signal.aborted) return Promise.resolve(CANCELLED);
  return new Promise((resolve) => signal.addEventListener("abort", () => resolve(CANCELLED), { once: true }));
}

export class Player {
  readonly recording: Recording;
  readonly log = new WorkLog();
  readonly #deps: PlayerDeps;
  readonly #names = new EventNames();
  readonly #recordedWork = new Map<string, LoggedWork>();
  readonly #wasPlayed = new Set<string>();
  readonly #unpairedSpawns: Set<RecordedSpawn>;
  /** The recorded nested calls that have no counterpart yet, by their cell. */
  readonly #unpairedNested = new Map<LoggedWork, LoggedWork[]>();
  #session: { loop: Loop; plan: Plan } | undefined;
  #turn = -1;
  #testRuns = { before: 0, after: 0 };
  #nextReply = 0;
  #nextSummary = 0;
  /** The reply that has been handed over, until its calls have their new ids. */
  #sent: RecordedReply | undefined;

  constructor(recording: Recording, deps: PlayerDeps) {
    this.recording = recording;
    this.#deps = deps;
    this.#unpairedSpawns = new Set(recording.spawns);
    for (const work of recording.log.works.values()) {
      if (work.parent === undefined) continue;
      if (!this.#unpairedNested.has(work.parent)) this.#unpairedNested.set(work.parent, []);
      this.#unpairedNested.get(work.parent)?.push(work);
    }
  }

  get #open(): { loop: Loop; plan: Plan } {
    if (this.#session === undefined) throw new Error("the rerun's session is not open");
    return this.#session;
  }

  /** The next reply of the turns so far, if one is left. */
  get unplayed(): RecordedReply | undefined {
    const reply = this.recording.replies[this.#nextReply];
    return reply !== undefined && reply.turn <= this.#turn ? reply : undefined;
  }

  get hasCheckpoints(): boolean {
    const { setups } = this.recording;
    return this.#open.plan.settings.checkpoints && setups.every(({ config }) => config.checkpoints);
  }

  readonly recordedOf = ({ id }: LoggedWork): LoggedWork | undefined => this.#recordedWork.get(id);

  /** The rerun's event for the last recorded one, up to `sequence`, that both have. */
  sequenceFor(sequence: number): number {
    const names = [...this.recording.names.sequences].filter(([, at]) => at <= sequence);
    return names.reduce((last, [name]) => Math.max(last, this.#names.sequences.get(name) ?? 0), 0);
  }

  attach(loop: Loop, plan: Plan): SessionPlayback {
    this.#session = { loop, plan };
    const provider = (send: Provider["send"]): Provider => ({ send, close() {} });
    return {
      providers: new Map([
        [PLAYED_MODEL, provider(({ signal }) => this.#reply(signal))],
        [PLAYED_SUMMARIZER, provider(async () => this.#summary())],
      ]),
      wrap: (tool) => ({ ...tool, run: (input, context) => this.#run(tool, input, context) }),
      onEvent: (event) => this.#see(event),
    };
  }

  #pair(recorded: LoggedWork | undefined, id: string): void {
    if (recorded === undefined) return;
    this.#recordedWork.set(workOf(id), recorded);
    this.#deps.translation.pair(recorded.id, id);
  }

  /** A user's own command passes no policy, so an export's is not run. */
  async startCommand(recorded: LoggedWork): Promise<void> {
    const { isOwn, note, schedule } = this.#deps;
    if (!isOwn) {
      note(`an export is not trusted with a user's own commands, so ${titleOf(recorded)} was left out`);
      return schedule.markEnded(recorded);
    }
    const job = newId("job");
    this.#pair(recorded, job);
    const text = this.#deps.translation.arguments(recorded.arguments);
    await this.#open.loop.submit((_put, _reuse, putAsWritten) => ({
      type: "command",
      job,
      arguments: putAsWritten(text),
    }));
  }

  /** Stops the jobs that had been stopped or lost by then, such as a server that the run left behind. */
  async stopCutJobs(time = this.recording.replies[this.#nextReply]?.time ?? Infinity): Promise<void> {
    const { loop } = this.#open;
    for (const job of Object.keys(loop.state.jobs)) {
      const recorded = this.#recordedWork.get(job);
      const endTime = recorded && (this.recording.endTimes.get(recorded) ?? Infinity);
      if (recorded !== undefined && wasCut(recorded) && (endTime ?? Infinity) <= time)
        await loop.submit(() => ({ type: "stop_job", job }));
    }
  }

  /** Whether a reply without calls would be followed by another request, as it was in the recording. */
  #isFollowed(reply: RecordedReply): boolean {
    const { loop, plan } = this.#open;
    if (reply.sentBackFor === "form" || (reply.sentBackFor === "tests" && plan.config.verify)) return true;
    const awaited = Object.keys(loop.state.mail).length + awaitedJobs(loop.state).length;
    return awaited > 0 || (plan.config.origin === undefined && reply.messages.length > 0);
  }

  #partsOf({ content }: RecordedReply): ReplyBlock[] {
    const { translation } = this.#deps;
    return content.flatMap((part): ReplyBlock[] => {
      if (part.type === "thinking") return [];
      if (part.type === "text") return [{ type: "text", text: translation.text(part.text) }];
      return [{ type: "tool_call", name: part.name, arguments: translation.arguments(part.arguments) }];
    });
  }

  /** The turn ends as the recorded one did. A job that ends later than it did asks for one more answer. */
  async #afterLastReply(signal: AbortSignal): Promise<AttemptOutcome> {
    const { loop, plan } = this.#open;
    const { turns, replies } = this.recording;
    const end = turns[Math.min(this.#turn, turns.length - 1)]?.end;
    const last = replies[this.#nextReply - 1];
    if (end?.type === "turn.completed" && last !== undefined && callsOf(last).length === 0)
      return replyOf(this.#partsOf(last), last.finish);
    if (end !== undefined && end.type !== "turn.cancelled") return NO_MORE_REPLIES;
    // A subagent is stopped by its parent.
    if (plan.config.origin === undefined) loop.submit(() => ({ type: "cancel" })).catch(() => {});
    return whenAborted(signal);
  }

  async #reply(signal: AbortSignal): Promise<AttemptOutcome> {
    const { checker, schedule, translation } = this.#deps;
    const { loop, plan } = this.#open;
    for (;;) {
      const reply = this.unplayed;
      // Before a root stops, its subagents get as far as they did.
      const end = plan.config.origin === undefined ? this.recording.turns[this.#turn]?.time : undefined;
      await schedule.reach(reply?.time ?? end ?? 0, plan.settings.jobWaitMs, signal);
      if (!(await checker.agrees()) || signal.aborted) return whenAborted(signal);
      if (reply === undefined) return this.#afterLastReply(signal);
      await this.stopCutJobs(reply.time);
      this.#nextReply += 1;
      for (const command of reply.commands) await this.startCommand(command);
      const isInterim = callsOf(reply).length === 0 && this.unplayed?.turn === reply.turn;
      if (isInterim && !this.#isFollowed(reply)) continue;
      // A subagent's messages come from its parent's calls.
      for (const message of plan.config.origin === undefined ? reply.messages : [])
        await loop.submit(observeMessage(translation.text(message), false));
      this.#sent = reply;
      return replyOf(this.#partsOf(reply), reply.finish);
    }
  }

  /** No call depends on a summary, so where the rerun needs more of them the last one serves. */
  #summary(): AttemptOutcome {
    const { summaries } = this.recording;
    const text = summaries[this.#nextSummary++] ?? summaries.at(-1) ?? "The recording has no summary.";
    return replyOf([{ type: "text", text }]);
  }

  async #run(tool: Tool, input: unknown, context: WorkContext): Promise<number | null> {
    const { checker, isLive, played, translation, applySteps } = this.#deps;
    if (!(await checker.agrees())) throw new Error("Nothing was run: the rerun has found a difference.");
    const id = workOf(context.callId);
    const recorded = this.#recordedWork.get(id);
    if (recorded === undefined) throw new Error("Nothing was run: the recording has no such call.");
    const { plan } = this.#open;
    const kind = kindOfCall(tool, recorded.arguments, this.recording.setups, plan.mcp.servers.length > 0);
    if (runsAgain({ tool: kind, wasCut: wasCut(recorded) && !recorded.isJob, isLive }))
      return tool.run(input, context);

    this.#wasPlayed.add(id);
    played.set(recorded.name, (played.get(recorded.name) ?? 0) + 1);
    if (!recorded.sharesChanges) await applySteps(context.cwd, recorded.steps);
    const { end } = recorded;
    context.output(translation.text(end?.text ?? ""));
    if (end?.status === "finished") return end.exitCode;
    if (end?.barrier !== undefined) throw new Refusal(end.error ?? "", end.barrier);
    throw new Error(end?.error ?? "It was not run again, and the recording has no result of it.");
  }

  #pairNested(work: LoggedWork): void {
    const cell = work.parent && this.recordedOf(work.parent);
    const unpaired = cell && this.#unpairedNested.get(cell);
    if (unpaired === undefined || this.#recordedWork.has(work.id)) return;
    const isAlike = (other: LoggedWork): boolean =>
      other.name === work.name && this.#deps.translation.areAlike(other.arguments, work.arguments);
    const exact = unpaired.findIndex(isAlike);
    const index = exact >= 0 ? exact : unpaired.findIndex(({ name }) => name === work.name);
    if (index >= 0) this.#pair(unpaired.splice(index, 1)[0], work.id);
  }

  /** A tool's spawn has an id that derives from its call. A cell's is known only by its prompt. */
  #pairSpawn({ type, data }: CommittedEventOf<"child.spawned" | "child.reassigned">): void {
    const { checker, translation, addSubagent } = this.#deps;
    const candidates = [...this.#unpairedSpawns].filter(
      ({ event }) =>
        event.type === type &&
        (type === "child.spawned" || translation.newId(event.data.child_id) === data.child_id),
    );
    const call = [...this.#recordedWork].find(([id]) => idFor("job", callOf(id)) === data.job_id)?.[1];
    const spawn =
      candidates.find(({ event }) => call && event.data.job_id === idFor("job", callOf(call.id))) ??
      candidates.find(({ event }) => translation.areAlike(event.data.prompt, data.prompt)) ??
      candidates[0];
    if (spawn !== undefined) {
      this.#unpairedSpawns.delete(spawn);
      this.#pair(this.recording.log.works.get(spawn.event.data.job_id), data.job_id);
    }
    if (type === "child.reassigned") return;
    const recording = spawn && this.recording.subagents.get(spawn.event.data.child_id);
    if (recording !== undefined) addSubagent(data.child_id, recording);
    else {
      const sequence = spawn?.event.sequence ?? this.recording.replies[this.#nextReply - 1]?.sequence ?? 0;
      checker.report(
        this.recording,
        sequence,
        "status",
        "a subagent was started whose replies are not in the recording",
      );
    }
  }

  #compare(work: LoggedWork, end: Ending): void {
    const { checker, schedule } = this.#deps;
    this.#pairNested(work);
    const recorded = this.recordedOf(work);
    if (recorded !== undefined) {
      const facts = { wasPlayed: this.#wasPlayed.has(work.id), hasCheckpoints: this.hasCheckpoints };
      checker.compareWork(this.recording, recorded, work, end, facts);
      schedule.markEnded(recorded);
      return;
    }
    // A cell may make more calls than it did, as when it polls. It may also hide a refusal from its own result.
    const cell = work.parent && this.recordedOf(work.parent);
    if (cell === undefined || (end.status !== "refused" && end.status !== "asks")) return;
    const message = `${titleOf(work)}, which the recorded cell did not call, was refused (${end.cause})`;
    checker.report(this.recording, (cell.end ?? cell).sequence, "status", message);
  }

  #see(event: CommittedEvent): void {
    const { checker, translation } = this.#deps;
    const { type, data, sequence } = event;
    const ended = this.log.see(event);
    if (type === "turn.started" || type === "turn.resumed") {
      this.#turn += 1;
      this.#testRuns = { before: 0, after: 0 };
    } else if (type === "output.message.completed" && this.#sent !== undefined) {
      const made = callsOf(data.message);
      for (const [index, { id }] of callsOf(this.#sent).entries()) {
        const call = made[index];
        if (call !== undefined) this.#pair(this.recording.log.works.get(workOf(id)), call.id);
        else
          checker.report(
            this.recording,
            this.#sent.sequence,
            "status",
            "a call of this reply was not accepted",
          );
      }
      this.#sent = undefined;
    } else if (type === "child.spawned" || type === "child.reassigned") this.#pairSpawn(event);
    else if (type === "turn.waiting") this.stopCutJobs().catch(() => {});
    else if (type === "verify.completed") {
      const recorded = this.recording.turns[this.#turn]?.tests.filter((run) => run.data.stage === data.stage);
      checker.compareTests(this.recording, recorded?.[this.#testRuns[data.stage]++], event);
    } else if (type === "approval.requested") {
      const work = this.log.works.get(workOf(data.tool_call.id));
      const asks = {
        status: "asks",
        exitCode: null,
        sequence,
        cause: data.law,
        text: "",
        error: undefined,
      } as const;
      if (work !== undefined) this.#compare(work, asks);
    }
    if (ended?.end !== undefined) this.#compare(ended, ended.end);
    this.#names.see(event, translation.recordedId);
  }
}
