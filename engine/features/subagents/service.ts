// What a session's tools and its kernel ask about its subagents. Each change goes through the session's loop.

import { pendingJobEnds } from "../../../model/session/lookup.ts";
import type { SpawnSpec } from "../../../model/session/schema/subagents.ts";
import { messageOf } from "../../base/errors.ts";
import { idFor } from "../../base/ids.ts";
import { clip } from "../../base/text.ts";
import type { WithTexts } from "../../core/texts.ts";
import type { SubagentRecord } from "../../views/subagent-index.ts";
import { titleOf } from "../../views/subagent-info.ts";
import type { Children, SpawnRequest } from "../calls/subagents.ts";
import { type AssignmentRequest, submitAssignment } from "./assign.ts";
import { copyLocationOf, type ParentSession } from "./parent.ts";
import type { Supervisor } from "./supervisor.ts";
import { awaitEnds } from "./wait.ts";

const CHILDREN_NAMED = 20;
const NAME = /^(?!session_|job_)[^\p{C}[\]]{1,64}$/u;

/** It checks the model and the blueprint's configuration on the way. */
async function birthAskedBy(request: SpawnRequest, parent: ParentSession): Promise<WithTexts<SpawnSpec>> {
  const { name, workspace, blueprint, config } = request;
  return {
    name: name || null,
    model: await parent.modelFor(request),
    workspace: workspace ?? "shared",
    ...(blueprint && { blueprint }),
    ...(blueprint && config && { config: JSON.stringify(config) }),
  };
}

export class SubagentService implements Children {
  readonly #parent: ParentSession;
  readonly #supervisor: Supervisor;
  /** The names of the spawns that are under way, which a cell's threads can ask for at once. */
  readonly #claimed = new Set<string | null>();

  constructor(parent: ParentSession, supervisor: Supervisor) {
    this.#parent = parent;
    this.#supervisor = supervisor;
  }

  list(): SubagentRecord[] {
    return this.#parent.children.members;
  }

  /** Of two with one name, it means the later. */
  #find(child: string): SubagentRecord {
    const all = this.list();
    const member = all.findLast(({ info, job }) => [info.id, info.name, job].includes(child));
    if (member !== undefined) return member;
    const known = all.slice(-CHILDREN_NAMED).map(({ info }) => titleOf(info));
    const choices =
      known.length === 0 ? "You have none." : `Give the id or the name of one: ${known.join(", ")}.`;
    const fault = child === "" ? "No child is named" : `You have no child ${JSON.stringify(clip(child, 80))}`;
    throw new Error(`${fault}. ${choices}`);
  }

  #claim(name: string): void {
    if (!NAME.test(name))
      throw new Error("a name has 1 to 64 printable characters, with no square bracket, and is not an id");
    const isRunning = this.list().some(({ info }) => info.name === name && info.status === "running");
    if (isRunning || this.#claimed.has(name))
      throw new Error(`a child named ${name} is running; choose another name`);
    this.#claimed.add(name);
  }

  async #create(
    request: SpawnRequest,
    ids: Pick<AssignmentRequest, "child_id" | "job_id">,
    signal: AbortSignal,
  ): Promise<void> {
    const parent = this.#parent;
    const birth = await birthAskedBy(request, parent);
    await parent.checkSubagent({ ...birth, ...ids });

    const place = copyLocationOf(parent, ids.child_id);
    const prepare = async (): Promise<WithTexts<SpawnSpec>> => {
      if (birth.workspace === "shared") return birth;
      const { makeCopy } = await import("./copies/copy.ts");
      return { ...birth, copy: await makeCopy(place, signal) };
    };
    try {
      await submitAssignment(parent, this.#supervisor, {
        ...ids,
        name: birth.name,
        prompt: request.prompt,
        birth,
        prepare,
      });
    } catch (error) {
      if (birth.workspace === "isolated" && parent.children.get(ids.child_id) === undefined)
        await (await import("./copies/remove.ts")).removeFolder(place.folder);
      throw error;
    }
  }

  async spawn(request: SpawnRequest, key: string, signal: AbortSignal): Promise<SubagentRecord> {
    const ids = { child_id: idFor("session", key), job_id: idFor("job", key) };
    const spawned = this.#parent.children.get(ids.child_id);
    if (spawned !== undefined) return spawned;

    const name = request.name || null;
    try {
      if (name !== null) this.#claim(name);
      await this.#create(request, ids, signal).finally(() => this.#claimed.delete(name));
    } catch (error) {
      throw new Error(`No child was started: ${messageOf(error)}`, { cause: error });
    }
    return this.#find(ids.child_id);
  }

  async #awaitReports(members: readonly SubagentRecord[], signal: AbortSignal): Promise<SubagentRecord[]> {
    const jobs = members.map(({ job }) => job);
    await awaitEnds(this.#parent, jobs, signal);
    return members.map(({ info }) => this.#find(info.id));
  }

  collect(child: string | null, signal: AbortSignal): Promise<SubagentRecord[]> {
    const { state } = this.#parent.loop;
    const isOwed = ({ job }: SubagentRecord): boolean =>
      job in state.jobs || pendingJobEnds(state, [job]).length > 0;
    return this.#awaitReports(child === null ? this.list().filter(isOwed) : [this.#find(child)], signal);
  }

  async message(child: string, message: string, key: string, signal: AbortSignal): Promise<SubagentRecord> {
    const { info, job } = this.#find(child);
    if (!/[^\s\0]/.test(message)) throw new Error("Nothing was sent: give the message as text.");
    const job_id = idFor("job", key);
    if (job === job_id) return this.#find(info.id);

    const text = message.toWellFormed();
    const assignment = await this.#supervisor.assignmentOf(job);
    if (await assignment?.deliver({ key: job_id, text })) return this.#find(info.id);

    await this.#awaitReports([this.#find(info.id)], signal);
    await submitAssignment(this.#parent, this.#supervisor, {
      child_id: info.id,
      job_id,
      name: info.name,
      prompt: text,
      birth: null,
    });
    if (this.#find(info.id).job === job_id) return this.#find(info.id);
    throw new Error(`Nothing was sent: ${titleOf(info)} is just ending. Send it again once it has reported.`);
  }

  async cancel(child: string, signal: AbortSignal): Promise<SubagentRecord> {
    const member = this.#find(child);
    await this.#parent.loop.submit(() => ({ type: "dismiss", child_id: member.info.id }));
    await this.#awaitReports([member], signal);
    return this.#find(member.info.id);
  }
}
