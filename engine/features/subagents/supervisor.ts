// Runs a session's subagents as its committed events say, and hands their reports to its loop.

import { setMaxListeners } from "node:events";
import path from "node:path";
import { configOf, limitsOf } from "../../../model/session/lookup.ts";
import type { Report } from "../../../model/session/schema/facts.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import { stopCauseOf, subagentJobs } from "../../../model/session/subagent-lookup.ts";
import { LONGEST_TIMER_MS } from "../../base/clock.ts";
import { newId } from "../../base/ids.ts";
import type { CommittedEvent } from "../../core/record.ts";
import type { PutText } from "../../core/texts.ts";
import type { ToolEnvironment } from "../../core/tool.ts";
import type { SessionEvent } from "../../views/events.ts";
import { endFrom, reportFrom } from "../calls/observations.ts";
import type { WorkEnding } from "../calls/reporter.ts";
import { Work } from "../calls/work.ts";
import { copyLocationOf, type ParentSession } from "./parent.ts";
import type { SessionRun } from "./run.ts";

export type SubagentRun = Pick<SessionRun, keyof SessionRun>;
export type SubagentRunFactory = (job: string) => Promise<SubagentRun>;

export interface SupervisorDeps {
  parent: ParentSession;
  /** The state in which the session was opened. */
  openedIn: SessionState;
  /** Those of the parent's tree, if the parent is itself a subagent. */
  slots?: Set<string> | undefined;
  /** Stands in for running a subagent's own session. */
  createSubagentRun?: SubagentRunFactory | undefined;
  environment: ToolEnvironment;
  artifacts: { folder: string; maxBytes: number };
  onChildEvent(childId: string, event: SessionEvent): void;
}

interface Held {
  /** It puts the report through the window, as it does any job's output. */
  work: Work;
  loading: Promise<SubagentRun>;
  assignment?: SubagentRun;
  over: Promise<void>;
}

export class Supervisor {
  /** The jobs that hold a subagent anywhere in the tree, which all its supervisors share. */
  readonly slots: Set<string>;
  readonly #parts: SupervisorDeps;
  readonly #held = new Map<string, Held>();
  readonly #abandonment = new AbortController();
  #retiring: Promise<void> = Promise.resolve();

  constructor(parts: SupervisorDeps) {
    const { slots = new Set(), openedIn, parent } = parts;
    this.#parts = parts;
    this.slots = slots;
    // Each subagent listens to it, and Node warns of more than ten.
    setMaxListeners(0, this.#abandonment.signal);
    for (const { id } of subagentJobs(openedIn)) slots.add(id);
    // A crash may have come between a merge's record and the removal of its copy.
    for (const { info, hasCopy } of parent.children.members)
      if (info.hand_back && !hasCopy) this.#retire(info.id);
  }

  onEvent({ type, data }: CommittedEvent, state: SessionState): void {
    switch (type) {
      case "child.spawned":
      case "child.reassigned":
      case "child.resumed":
        this.#begin(data.child_id, data.job_id, state);
        break;
      case "job.stopping":
        this.#held.get(data.job_id)?.work.stop();
        break;
      case "child.merged":
        if (data.error === undefined) this.#retire(data.child_id);
        break;
      case "child.reported":
        this.#held.delete(data.job_id);
        this.slots.delete(data.job_id);
        break;
    }
  }

  /** A failure costs only room, and the next opening tries again. */
  #retire(childId: string): void {
    const place = copyLocationOf(this.#parts.parent, childId);
    this.#retiring = this.#retiring
      .then(async () => (await import("./copies/remove.ts")).discardCopy(place))
      .catch(() => {});
  }

  async #load(childId: string, job: string): Promise<SubagentRun> {
    const { parent, onChildEvent } = this.#parts;
    const { SessionRun } = await import("./run.ts");
    // A subagent that works again makes sure that its copy is gone, and two removals must not race.
    if (parent.children.get(childId)?.info.hand_back) await this.#retiring;
    return new SessionRun({
      parent,
      subagentId: childId,
      slots: this.slots,
      stop: () => {
        const open = parent.loop.state.jobs[job];
        return open === undefined ? "cancelled" : stopCauseOf(open);
      },
      abandoned: this.#abandonment.signal,
      onEvent: (event) => onChildEvent(childId, event),
    });
  }

  #begin(childId: string, job: string, state: SessionState): void {
    const { environment, artifacts } = this.#parts;
    const open = state.jobs[job];
    if (open === undefined) throw new Error(`${job} holds no child`);
    const loading = this.#parts.createSubagentRun?.(job) ?? this.#load(childId, job);
    const work = new Work({
      // Its own graces bound a subagent's stop, and a merge must never be left behind.
      tool: {
        killWaitMs: LONGEST_TIMER_MS,
        run: async (_, context) => {
          const assignment = await loading;
          held.assignment = assignment;
          return assignment.run(context);
        },
      },
      input: null,
      isFromModel: true,
      earlierAttempts: 0,
      artifactPath: path.join(artifacts.folder, `${job}.log`),
      artifactMaxBytes: artifacts.maxBytes,
      context: { ...environment, callId: job, limits: limitsOf(configOf(state), open) },
      onChange: () => {},
      onEnd: (ending) => this.#report(job, held, ending),
    });
    const held: Held = { work, loading, over: work.run() };
    this.#held.set(job, held);
    this.slots.add(job);
  }

  #report(job: string, { work, assignment }: Held, ending: WorkEnding): void {
    const { parent } = this.#parts;
    if (assignment === undefined) {
      parent.loop.halt(new Error(`the code that runs children did not load: ${JSON.stringify(ending)}`));
      return;
    }
    const report = work.report();
    const recorded = parent.loop.submit((put, _, putAsWritten) => ({
      type: "report",
      work: job,
      end: endFrom(ending, put),
      report: reportFrom(report, putAsWritten),
      child: assignment.endFacts(put),
      turnId: parent.staysOpen ? newId("turn") : null,
    }));
    // If the loop has halted, whoever waits on the session has been told why.
    recorded.catch(() => {});
  }

  assignmentOf(job: string): Promise<SubagentRun> | undefined {
    return this.#held.get(job)?.loading;
  }

  report(job: string, put: PutText): Report | undefined {
    const held = this.#held.get(job);
    return held && { ...reportFrom(held.work.report(), put), quietMs: held.assignment?.quietMs ?? 0 };
  }

  /** Lets go of every subagent as a crash would, so that it continues with the next owner. */
  async abandon(): Promise<void> {
    this.#abandonment.abort();
    await Promise.all([...this.#held.values()].map(({ over }) => over));
    await this.#retiring;
    for (const { id } of subagentJobs(this.#parts.parent.loop.state)) this.slots.delete(id);
  }
}
