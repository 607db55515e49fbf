// Reads from the journals of a session and its subagents which trees followed which, and who made each change.
import { evolve, NEW_SESSION } from "../../../model/session/evolve.ts";
import { callOf } from "../../../model/session/lookup.ts";
import { runningWriters } from "../../../model/session/routes/checkpoints.ts";
import type { DataOf, Event } from "../../../model/session/schema/events.ts";
import type { ChainLink } from "../../core/chain.ts";
import type { JournalSource } from "../../core/source.ts";
import { interleaved } from "../../views/interleave.ts";

/** One `files.changed`. */
export interface ChangeStep extends Omit<DataOf<"files.changed">, "changes"> {
  session_id: string;
  sequence: number;
  /** The event from which on the change counts as made. Earlier than `sequence` if its checkpoint came late. */
  at: number;
  /** The subagents that may have made it. */
  subagents: string[];
  /** A call of a session outside this tree may have made it. */
  isDoubtful: boolean;
  /** The undo that was killed before this checkpoint, and so may have made some of it. */
  cutUndo?: { at: number; to: number };
}

/** What one session's journal says. */
export class SessionHistory {
  readonly id: string;
  readonly steps: ChangeStep[] = [];
  /** Where a turn began to write with checkpoints off. */
  readonly gaps: number[] = [];
  readonly trees: { sequence: number; digest: string }[] = [];
  /** The sessions that wrote its records: a fork inherits some. */
  readonly writers = new Set<string>();
  /** Each directory and each JSON text of settings that it has had. */
  readonly setups: { cwd: string; settings: string; model: string }[] = [];
  /** The first undo that was killed, if neither a turn nor a whole undo has followed it. */
  unfinishedUndo: { at: number; to: number } | undefined;
  state = NEW_SESSION;
  readonly work = new Set<string>();
  readonly #subagentOfJob = new Map<string, string>();
  #cutUndo: ChangeStep["cutUndo"];
  #missedAt: number | undefined;

  constructor(id: string) {
    this.id = id;
  }

  /** The calls and jobs whose changes no checkpoint has recorded yet. */
  get unrecordedWork(): string[] {
    const { checkpoint, config } = this.state;
    return config?.checkpoints ? [...(checkpoint?.missed ?? []), ...runningWriters(this.state)] : [];
  }

  see({ record, texts }: ChainLink): void {
    this.writers.add(record.session);
    for (const event of record.events) {
      const { type, data } = event;
      if (type === "session.created" || type === "session.configured")
        this.setups.push({
          cwd: data.cwd,
          model: data.model,
          settings: texts.get(data.settings.$text) ?? "{}",
        });
      this.#seeEvent(event);
      this.state = evolve(this.state, event);
    }
    if (record.events.some(({ type }) => type === "checkpoint.taken"))
      [this.#cutUndo, this.#missedAt] = [undefined, undefined];
  }

  #seeEvent({ type, data }: Event): void {
    const sequence = this.state.sequence + 1;
    switch (type) {
      case "tool.started":
        this.work.add(data.tool_call.id);
        break;
      case "job.started":
        this.work.add(data.job_id);
        break;
      case "child.spawned":
      case "child.reassigned":
        this.#subagentOfJob.set(data.job_id, data.child_id);
        break;
      case "tree.read":
        if (data.stage === "before" && !this.state.config?.checkpoints) this.gaps.push(sequence);
        break;
      case "checkpoint.taken":
        this.trees.push({ sequence, digest: data.digest });
        break;
      case "checkpoint.missed":
      case "checkpoint.failed":
        this.#missedAt ??= sequence;
        break;
      case "undo.started":
        this.#cutUndo = { at: sequence, to: data.to };
        this.unfinishedUndo ??= this.#cutUndo;
        break;
      case "undo.completed":
        [this.#cutUndo, this.unfinishedUndo] = [undefined, undefined];
        break;
      case "turn.started":
      case "turn.resumed":
        this.unfinishedUndo = undefined;
        break;
      case "files.changed":
        this.#addStep(data, sequence);
        break;
    }
  }

  #addStep(data: DataOf<"files.changed">, sequence: number): void {
    const { changes: _listed, ...step } = data;
    const { by, job_id, candidates = [], late } = data;
    const call = job_id === undefined ? undefined : callOf(job_id);
    this.steps.push({
      ...step,
      // A job continues the call that started it, unless it is a user's own command.
      ...(call !== undefined && this.work.has(call) && { tool_call_id: call }),
      session_id: this.id,
      sequence,
      at: (by === "undo" ? this.#cutUndo?.at : late && this.#missedAt) ?? sequence,
      subagents: [job_id ?? "", ...candidates].flatMap((job) => this.#subagentOfJob.get(job) ?? []),
      isDoubtful: false,
      ...(by !== "undo" && this.#cutUndo && { cutUndo: this.#cutUndo }),
    });
  }
}

export interface ChangeHistory {
  root: SessionHistory;
  /** The root first. */
  sessions: SessionHistory[];
  /** Of all of them. A subagent's steps come before the step in which its parent saw their result. */
  steps: ChangeStep[];
}

export async function readHistory(source: JournalSource): Promise<ChangeHistory> {
  const root = new SessionHistory(source.sessionId);
  const sessions = new Map([[root.id, root]]);
  const steps: ChangeStep[] = [];
  const rethrow = (_: string, damage: Error): never => {
    throw damage;
  };
  for await (const { ancestry, link } of interleaved(source, rethrow)) {
    const id = ancestry.at(-1) ?? root.id;
    const session = sessions.get(id) ?? new SessionHistory(id);
    sessions.set(id, session);
    const known = session.steps.length;
    session.see(link);
    steps.push(...session.steps.slice(known));
  }
  const all = [...sessions.values()];
  const isOwn = (id: string): boolean => all.some(({ work }) => work.has(id) || work.has(callOf(id)));
  for (const step of steps) step.isDoubtful = !(step.candidates ?? []).every(isOwn);
  return { root, sessions: all, steps };
}
