// The model's side: `decide` and `evolve` alone, with the effects that its events call for. Of the
// engine it borrows only the making of ids and hashes, and the reading of facts.

import { newId } from "../../engine/base/ids.ts";
import type { Observation } from "../../engine/core/observation.ts";
import { type PutText, refTo } from "../../engine/core/texts.ts";
import { resultFingerprint } from "../../engine/features/calls/fingerprint.ts";
import { intentOf } from "../../engine/features/calls/observations.ts";
import { observeSnapshot } from "../../engine/features/checkpoints/checkpoints.ts";
import { observeRestored } from "../../engine/features/protection/guard.ts";
import { observeSuite } from "../../engine/features/verify/feature.ts";
import { type Plan, setupFrom } from "../../engine/session/plan.ts";
import { storedConfig } from "../../engine/session/policies.ts";
import type { FrameFacts, LineFacts } from "../../model/python/frames.ts";
import { ownQuestions } from "../../model/session/approval-lookup.ts";
import { alarmsOf } from "../../model/session/clock.ts";
import { decide } from "../../model/session/decide.ts";
import { evolve, NEW_SESSION } from "../../model/session/evolve.ts";
import { callOf, configOf, limitsOf, workOf } from "../../model/session/lookup.ts";
import { rewindTargetAt, SESSION_START, trackJobEnds } from "../../model/session/rewind-target.ts";
import { runningWriters } from "../../model/session/routes/checkpoints.ts";
import type { Event } from "../../model/session/schema/events.ts";
import type { RejectedFrames, Report, WorkEnd } from "../../model/session/schema/facts.ts";
import type { Input, Past } from "../../model/session/schema/inputs.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import type { PathFacts } from "../../model/subagents/merge.ts";
import { isOpen } from "../../model/turn/turn.ts";
import { CHILD, type Effect, PERSON, THROWN } from "../rig/actions.ts";
import { observeEffect } from "../rig/policy-effects.ts";
import { observeSubagentAction, subagentEndOf } from "../rig/subagents.ts";
import { observeUndo } from "../rig/undo.ts";
import { ModelCheckpoints } from "./checkpoints.ts";
import { effectsOf } from "./effects.ts";
import { Observer } from "./observer.ts";
import type { Command, Entry, Side } from "./side.ts";
import { ModelTasks } from "./tasks.ts";
import { reportOn } from "./whole-output.ts";

interface Running {
  tool: string;
  output: string;
  wroteAt: number;
  frames?: RejectedFrames;
  changes?: PathFacts[];
}

function noted({ count, refused, fault }: RejectedFrames, facts: FrameFacts | LineFacts): RejectedFrames {
  return "event" in facts
    ? { count, refused, fault: facts }
    : { count: count + 1, refused: [...refused, facts], fault };
}

export class ModelSide implements Side {
  readonly #plan: Plan;
  readonly #observer: Observer;
  readonly #texts = new Map<string, string>();
  readonly #work = new Map<string, Running>();
  readonly #tasks = new ModelTasks();
  readonly #checkpoints = new ModelCheckpoints();
  readonly #entries: Entry[] = [];
  /** Every decision so far. */
  readonly history: { before: SessionState; input: Input; events: Event[] }[] = [];
  /** The target of a rewind that waits for the turn to end. */
  #rewindTo: number | null = null;
  #state = NEW_SESSION;
  #now = 0;
  #lastRecordAt = 0;

  constructor(plan: Plan) {
    this.#plan = plan;
    this.#observer = new Observer(plan);
    this.#take({
      type: "create",
      now: 0,
      name: null,
      setup: setupFrom(plan.setup, this.#put),
      config: storedConfig(plan, this.#put),
      message: null,
    });
    this.#entries.length = 0;
  }

  readonly #put: PutText = (text) => {
    const ref = refTo(text);
    this.#texts.set(ref.$text, text);
    return ref;
  };

  #take(input: Input): void {
    const events = decide(this.#state, { ...input, funds: this.#observer.funds });
    if (events.length === 0 && input.type === "clock") throw new Error("an alarm decided nothing");
    if (events.length === 0) return;
    const effects = events.flatMap((event) => [
      ...effectsOf(event, this.#state),
      ...this.#tasks.effectsOf(event),
    ]);
    const measuring = this.#observer.follow(events, this.#state.sequence, this.#texts);
    this.history.push({ before: this.#state, input, events });
    this.#state = events.reduce(evolve, this.#state);
    this.#lastRecordAt = input.now;
    this.#entries.push({ input, events, texts: this.#texts, effects });

    for (const effect of effects) {
      if (effect.kind === "run")
        this.#work.set(effect.work, { tool: effect.tool, output: "", wroteAt: input.now });
      // A process cannot ignore KILL, so it needs no command to end it.
      if (effect.kind === "KILL" && this.#running(effect.work).tool === "bash") {
        this.#end(effect.work, { kind: "threw", error: this.#put("The command was killed by SIGKILL.") });
      }
    }
    if (this.#plan.config.checkpoints) this.#takeCheckpoints(events, effects);
    if (measuring !== null) this.#observe(measuring);
    this.#rewindIfAtRest();
  }

  #mayWrite(work: string): boolean {
    return this.#plan.config.checkpoints === true && runningWriters(this.#state).map(workOf).includes(work);
  }

  /** A snapshot is no effect here, and work that must wait for a checkpoint starts after that record. */
  #takeCheckpoints(events: Event[], effects: Effect[]): void {
    const take = (idle: string[]): void => {
      const checkpoint = this.#checkpoints.facts(this.#state, this.#put, idle);
      this.#take({ type: "checkpoint", now: this.#now, checkpoint });
    };
    if (events.some(({ type }) => type === "turn.resumed") && this.#state.checkpoint?.missed.length) take([]);
    const last = effects.at(-1);
    if (last?.kind === "tree") {
      effects.pop();
      this.#observe(this.#checkpoints.snapshot(this.#state));
    } else if (last?.kind === "run" && this.#mayWrite(last.work) && this.#checkpoints.hasNews(this.#state)) {
      effects.pop();
      take([last.work]);
      this.#entries.at(-1)?.effects.push(last);
    }
  }

  #pastAt(target: number): Past {
    const index = this.history.findLastIndex(({ before }) => before.sequence < target);
    const record = this.history[index];
    const atTarget = record ? rewindTargetAt(record.before, record.events, target) : SESSION_START;
    const since = this.history.slice(index + 1).flatMap(({ events }) => events);
    return since.reduce(trackJobEnds, atTarget).past;
  }

  #rewindIfAtRest(): void {
    if (this.#rewindTo === null || isOpen(this.#state.phase)) return;
    const past = this.#pastAt(this.#rewindTo);
    this.#rewindTo = null;
    this.#take({ type: "rewind", now: this.#now, past });
  }

  #running(id: string): Running {
    const work = this.#work.get(id);
    if (work === undefined) throw new Error(`${id} has not run`);
    return work;
  }

  #report(id: string): Report {
    const { jobs, calls, nestedCalls } = this.#state;
    const open = jobs[id] ?? calls[callOf(id)] ?? nestedCalls?.[callOf(id)];
    if (open === undefined) throw new Error(`${id} is not running`);
    const { tool, output, frames, wroteAt } = this.#running(id);
    const report = reportOn(limitsOf(configOf(this.#state), open), output, this.#put);
    return tool === CHILD ? { ...report, quietMs: this.#now - wroteAt } : { ...report, frames };
  }

  #end(work: string, end: WorkEnd): void {
    const { tool, changes } = this.#running(work);
    const ended = { now: this.#now, work, report: this.#report(work) };
    if (tool !== CHILD) {
      const text = this.#texts.get(ended.report.text.$text) ?? "";
      const error = end.kind === "threw" ? this.#texts.get(end.error.$text) : undefined;
      this.#take({
        type: "end",
        ...ended,
        end,
        fingerprint: resultFingerprint({ text, error, warnings: [] }),
        ...(this.#mayWrite(work) && { checkpoint: this.#checkpoints.facts(this.#state, this.#put) }),
      });
      return;
    }
    const hasAnswered = end.kind === "returned";
    const child = subagentEndOf(hasAnswered, changes, this.#put);
    const codeless = hasAnswered ? { ...end, exitCode: null } : end;
    this.#take({ type: "report", ...ended, end: codeless, child, turnId: newId("turn") });
  }

  #pass(ms: number): void {
    const until = this.#now + ms;
    for (;;) {
      for (let due = this.#tasks.nextInput(); due; due = this.#tasks.nextInput()) this.#observe(due);
      const alarms = alarmsOf(this.#state);
      const now = Math.max(this.#now, Math.min(...alarms.map(({ at }) => at)));
      if (now > until) break;
      this.#now = now;
      const read = alarms.flatMap(({ at, reads }) => (at <= now && reads ? [reads] : []));
      this.#take({
        type: "clock",
        now,
        reports: Object.fromEntries(read.map((id) => [id, this.#report(id)])),
      });
    }
    this.#now = until;
  }

  #observe(observation: Observation): void {
    const observed = observation(this.#put, () => {}, this.#put);
    if (observed !== null) this.#take({ ...observed, now: this.#now });
  }

  async execute(command: Command): Promise<Entry[]> {
    const now = this.#now;
    switch (command.kind) {
      case "prompt":
      case "send": {
        const message = { id: newId("message"), text: this.#put(command.text) };
        this.#take({
          type: "message",
          now,
          message,
          turnId: command.kind === "prompt" ? newId("turn") : null,
        });
        break;
      }
      case "resume":
        this.#take({ type: "resume", now, turnId: newId("turn") });
        break;
      case "cancel":
        this.#take({ type: "cancel", now });
        break;
      case "command":
        this.#take({ type: "command", now, job: newId("job"), arguments: this.#put("{}") });
        break;
      case "stop":
        this.#take({ type: "stop_job", now, job: command.work });
        break;
      case "approve":
      case "deny":
        for (const { id, tool_call: call } of ownQuestions(this.#state)) {
          if (call.id !== callOf(command.work)) continue;
          const answer = { approved: command.kind === "approve", by: this.#put(PERSON), reason: null };
          this.#take({ type: "approval", now, id, arguments: call.arguments.$text, waitedMs: 0, answer });
        }
        break;
      case "effect":
        this.#observe(observeEffect(command));
        break;
      case "tamper":
        this.#observe(observeRestored([{ path: "p", facts: command.facts }]));
        break;
      case "undo":
      case "undone":
        this.#observe(observeUndo(command));
        break;
      case "rewind":
        this.#take({ type: "halt", now });
        this.#rewindTo = command.to;
        this.#rewindIfAtRest();
        break;
      case "outcome":
        this.#observe(this.#observer.outcome(command.outcome, this.#state));
        break;
      case "tree":
        this.#observe(observeSnapshot(command.seen));
        break;
      case "tests":
        this.#tasks.testsEnded(
          observeSuite(command.seen, {
            timedOut: this.#tasks.timedOut,
            log: "",
            isFirst: !this.#state.verifying,
          }),
        );
        break;
      case "create":
        this.#checkpoints.create(command.name);
        break;
      case "leftover":
        this.#tasks.hasLeftover = true;
        break;
      case "processes_end":
        this.#tasks.processesEnded();
        break;
      case "write":
        this.#running(command.work).output += command.text;
        this.#running(command.work).wroteAt = now;
        break;
      case "nest": {
        const call = { name: "bash", arguments: JSON.stringify({ command: command.command }) } as const;
        const ids = { id: newId("call"), parent: callOf(command.work) };
        const facts = { arguments: this.#put(call.arguments), intent: intentOf(call, this.#plan, this.#put) };
        this.#take({ type: "nested_call", now, ...ids, name: call.name, ...facts });
        break;
      }
      case "spawn":
      case "reassign":
      case "dismiss":
        this.#observe(observeSubagentAction(command, () => this.#state));
        break;
      case "changes":
        this.#running(command.work).changes = command.facts;
        break;
      case "frame": {
        const work = this.#running(command.work);
        work.frames = noted(work.frames ?? { count: 0, refused: [], fault: null }, command.facts);
        break;
      }
      case "exit":
        this.#end(command.work, { kind: "returned", exitCode: command.code });
        break;
      case "throw":
        this.#end(command.work, { kind: "threw", error: this.#put(THROWN), barrier: command.barrier });
        break;
      case "crash":
        // The session's clock continues from its last record.
        this.#now = this.#lastRecordAt;
        this.#rewindTo = null;
        this.#take({ type: "open", now: this.#now, rerunsJobs: true });
        break;
    }
    this.#pass(command.kind === "pass" ? command.ms : 0);
    return this.#entries.splice(0);
  }

  async close(): Promise<void> {}
}
