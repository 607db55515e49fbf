// The operations on subagents that the tools and the Python kernel call. Each change goes through the
// session's loop.

import { pendingJobEnds } from "../../../model/session/lookup.ts";
import type { SpawnSpec } from "../../../model/session/schema/subagents.ts";
import { messageOf } from "../../base/errors.ts";
import { idFor } from "../../base/ids.ts";
import { clip } from "../../base/text.ts";
import type { WithTexts } from "../../core/texts.ts";
import type { SubagentRecord } from "../../views/subagent-index.ts";
import { titleOf } from "../../views/subagent-info.ts";
import type { SpawnRequest, Subagents } from "../calls/subagents.ts";
import { type SubagentTask, submitTask } from "./assign.ts";
import { copyLocationOf, type ParentSession } from "./parent.ts";
import type { Supervisor } from "./supervisor.ts";

const MAX_CHOICES_LISTED = 20;
const NAME = /^(?!session_|job_)[^\p{C}[\]]{1,64}$/u;

/** It also validates the model and the blueprint's configuration. */
async function spawnSpecFrom(request: SpawnRequest, parent: ParentSession): Promise<WithTexts<SpawnSpec>> {
  const { name, workspace, blueprint, config } = request;
  return {
    name: name || null,
    model: await parent.modelFor(request),
    workspace: workspace ?? "shared",
    ...(blueprint && { blueprint }),
    ...(blueprint && config && { config: JSON.stringify(config) }),
  };
}

/** Waits until these jobs have ended. `signal` aborts when the call is stopped, or when the rules end its wait. */
async function awaitEnds(parent: ParentSession, jobs: readonly string[], signal: AbortSignal): Promise<void> {
  if (signal.aborted) return;
  let giveUp = (): void => {};
  const aborted = new Promise<void>((resolve) => {
    giveUp = resolve;
  });
  signal.addEventListener("abort", giveUp);
  const ended = parent.until((state) => signal.aborted || jobs.every((job) => !(job in state.jobs)));
  await Promise.race([ended, aborted]).finally(() => signal.removeEventListener("abort", giveUp));
}

export class SubagentService implements Subagents {
  readonly #parent: ParentSession;
  readonly #supervisor: Supervisor;
  /** The names of the spawns in progress. A cell's threads can spawn at the same time. */
  readonly #reservedNames = new Set<string | null>();

  constructor(parent: ParentSession, supervisor: Supervisor) {
    this.#parent = parent;
    this.#supervisor = supervisor;
  }

  list(): SubagentRecord[] {
    return [...this.#parent.children.values()];
  }

  /** If two have the same name, it finds the later one. */
  #find(idOrName: string): SubagentRecord {
    const all = this.list();
    const record = all.findLast(({ info, job }) => [info.id, info.name, job].includes(idOrName));
    if (record !== undefined) return record;
    const known = all.slice(-MAX_CHOICES_LISTED).map(({ info }) => titleOf(info));
    const choices =
      known.length === 0 ? "You have none." : `Give the id or the name of one: ${known.join(", ")}.`;
    const problem =
      idOrName === ""
        ? "No subagent was specified"
        : `You have no subagent ${JSON.stringify(clip(idOrName, 80))}`;
    throw new Error(`${problem}. ${choices}`);
  }

  #reserveName(name: string): void {
    if (!NAME.test(name))
      throw new Error("a name has 1 to 64 printable characters, with no square bracket, and is not an id");
    const isRunning = this.list().some(({ info }) => info.name === name && info.status === "running");
    if (isRunning || this.#reservedNames.has(name))
      throw new Error(`a subagent named ${name} is running; choose another name`);
    this.#reservedNames.add(name);
  }

  async #create(
    request: SpawnRequest,
    ids: Pick<SubagentTask, "child_id" | "job_id">,
    signal: AbortSignal,
  ): Promise<void> {
    const parent = this.#parent;
    const spec = await spawnSpecFrom(request, parent);
    await parent.checkSubagent({ ...spec, ...ids });

    const location = copyLocationOf(parent, ids.child_id);
    const prepare = async (): Promise<WithTexts<SpawnSpec>> => {
      if (spec.workspace === "shared") return spec;
      const { makeCopy } = await import("./copies/copy.ts");
      return { ...spec, copy: await makeCopy(location, signal) };
    };
    try {
      await submitTask(parent, this.#supervisor, {
        ...ids,
        name: spec.name,
        prompt: request.prompt,
        spec,
        prepare,
      });
    } catch (error) {
      if (spec.workspace === "isolated" && parent.children.get(ids.child_id) === undefined)
        await (await import("./copies/remove.ts")).removeFolder(location.folder);
      throw error;
    }
  }

  async spawn(request: SpawnRequest, key: string, signal: AbortSignal): Promise<SubagentRecord> {
    const ids = { child_id: idFor("session", key), job_id: idFor("job", key) };
    const spawned = this.#parent.children.get(ids.child_id);
    if (spawned !== undefined) return spawned;

    const name = request.name || null;
    try {
      if (name !== null) this.#reserveName(name);
      await this.#create(request, ids, signal).finally(() => this.#reservedNames.delete(name));
    } catch (error) {
      throw new Error(`No subagent was started: ${messageOf(error)}`, { cause: error });
    }
    return this.#find(ids.child_id);
  }

  async #awaitReports(records: readonly SubagentRecord[], signal: AbortSignal): Promise<SubagentRecord[]> {
    const jobs = records.map(({ job }) => job);
    await awaitEnds(this.#parent, jobs, signal);
    return records.map(({ info }) => this.#find(info.id));
  }

  collect(idOrName: string | null, signal: AbortSignal): Promise<SubagentRecord[]> {
    const { state } = this.#parent.loop;
    const isUncollected = ({ job }: SubagentRecord): boolean =>
      job in state.jobs || pendingJobEnds(state, [job]).length > 0;
    return this.#awaitReports(
      idOrName === null ? this.list().filter(isUncollected) : [this.#find(idOrName)],
      signal,
    );
  }

  async message(
    idOrName: string,
    message: string,
    key: string,
    signal: AbortSignal,
  ): Promise<SubagentRecord> {
    const { info, job } = this.#find(idOrName);
    if (!/[^\s\0]/.test(message)) throw new Error("Nothing was sent: give the message as text.");
    const job_id = idFor("job", key);
    if (job === job_id) return this.#find(info.id);

    const text = message.toWellFormed();
    const run = await this.#supervisor.runOf(job);
    if (await run?.deliver({ key: job_id, text })) return this.#find(info.id);

    await this.#awaitReports([this.#find(info.id)], signal);
    await submitTask(this.#parent, this.#supervisor, {
      child_id: info.id,
      job_id,
      name: info.name,
      prompt: text,
      spec: null,
    });
    if (this.#find(info.id).job === job_id) return this.#find(info.id);
    throw new Error(
      `Nothing was sent: ${titleOf(info)} is about to report. Send it again once it has reported.`,
    );
  }

  async cancel(idOrName: string, signal: AbortSignal): Promise<SubagentRecord> {
    const record = this.#find(idOrName);
    await this.#parent.loop.submit(() => ({ type: "dismiss", child_id: record.info.id }));
    await this.#awaitReports([record], signal);
    return this.#find(record.info.id);
  }
}
