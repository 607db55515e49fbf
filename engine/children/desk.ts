// What a session's tools and its kernel ask about its children. Each change goes through the session's loop.
import { spawnVerdict } from "../../model/child.ts";
import type { Birth } from "../../model/session/child-facts.ts";
import { childLimitsOf } from "../../model/session/child-lookup.ts";
import { householdOf } from "../../model/session/children.ts";
import { lettersOf } from "../../model/session/lookup.ts";
import { messageOf } from "../errors.ts";
import { idFor } from "../ids.ts";
import type { PutText, Readable } from "../journal/texts.ts";
import { secretsOf } from "../mcp/plan.ts";
import type { Runtime } from "../session/runtime.ts";
import { clip } from "../text.ts";
import { type Children, type SpawnRequest, titleOf } from "../tools/children.ts";
import type { Member } from "../views/roster.ts";
import { copyPlaceOf } from "./copy-place.ts";
import { modelFor, planChild } from "./plan.ts";
import type { Supervisor } from "./supervisor.ts";
import { refusalText } from "./words.ts";

const CHILDREN_NAMED = 20;

interface Task {
  child_id: string;
  job_id: string;
  name: string | null;
  prompt: string;
  /** Null for a child that exists. It copies nothing unless the child may start. */
  prepare: ((isAdmitted: boolean) => Promise<Readable<Birth>>) | null;
}

function birthFrom({ name, config, ...birth }: Readable<Birth>, put: PutText): Birth {
  return {
    ...birth,
    name: name === null ? null : put(name),
    ...(config !== undefined && { config: put(config) }),
  };
}

export class Desk implements Children {
  readonly #parent: Runtime;
  readonly #supervisor: Supervisor;

  constructor(parent: Runtime, supervisor: Supervisor) {
    this.#parent = parent;
    this.#supervisor = supervisor;
  }

  list(): Member[] {
    return this.#parent.parts.views.roster.members;
  }

  /** Of two with one name, it means the later. */
  #find(child: string): Member {
    const all = this.list();
    const member = all.findLast(({ info, job }) => [info.id, info.name, job].includes(child));
    if (member !== undefined) return member;
    const known = all.slice(-CHILDREN_NAMED).map(({ info }) => titleOf(info));
    const choices =
      known.length === 0 ? "You have none." : `Give the id or the name of one: ${known.join(", ")}.`;
    throw new Error(`You have no child ${JSON.stringify(clip(child, 80))}. ${choices}`);
  }

  /** The seat is taken before the copy is made, so that spawns anywhere in the tree cannot pass the limit together. */
  async #assign({ child_id, job_id, name, prompt, prepare }: Task): Promise<void> {
    const { loop, parts } = this.#parent;
    const { seats } = this.#supervisor;
    const running = seats.size;
    const verdict = spawnVerdict(childLimitsOf(parts.plan.config), householdOf(loop.state, running));
    if (verdict === "admitted") seats.add(job_id);
    try {
      const birth = await prepare?.(verdict === "admitted");
      const happenings = await loop.submit((put) => {
        const facts = householdOf(loop.state, running);
        // What was not prepared must not start, though a place has come free since.
        if (verdict !== "admitted" && spawnVerdict(childLimitsOf(parts.plan.config), facts) === "admitted")
          return null;
        return {
          type: "assign",
          child_id,
          job_id,
          prompt: put(prompt),
          label: put(JSON.stringify({ ...(name !== null && { name }), id: child_id })),
          birth: birth ? birthFrom(birth, put) : null,
          running,
        };
      });
      const cause = happenings.find((happening) => happening.type === "child.refused")?.data.cause ?? verdict;
      if (cause !== "admitted") throw new Error(refusalText(cause, parts.plan.settings.children));
    } finally {
      if (!(job_id in loop.state.jobs)) seats.delete(job_id);
    }
    await (await this.#supervisor.assignmentOf(job_id))?.opened();
  }

  async #checked(request: SpawnRequest, child_id: string): Promise<Readable<Birth>> {
    const name = request.name || null;
    if (name !== null && !/^(?!session_|job_)[^\p{C}[\]]{1,64}$/u.test(name))
      throw new Error("a name has 1 to 64 printable characters, with no square bracket, and is not an id");
    if (this.list().some(({ info }) => name !== null && info.name === name && info.status === "running"))
      throw new Error(`a child named ${name} is running; choose another name`);
    const birth = {
      name,
      model: await modelFor(this.#parent.parts.plan, request),
      workspace: request.workspace ?? "shared",
      ...(request.blueprint && { blueprint: request.blueprint }),
      ...(request.blueprint && request.config && { config: JSON.stringify(request.config) }),
    };
    await planChild(this.#parent, { ...birth, child_id });
    return birth;
  }

  async spawn(request: SpawnRequest, key: string, signal: AbortSignal): Promise<Member> {
    const [child_id, job_id] = [idFor("session", key), idFor("job", key)];
    const { roster } = this.#parent.parts.views;
    if (roster.get(child_id) !== undefined) return this.#find(child_id);

    const place = copyPlaceOf(this.#parent, child_id);
    try {
      const birth = await this.#checked(request, child_id);
      const prepare = async (isAdmitted: boolean): Promise<Readable<Birth>> => {
        if (!isAdmitted || birth.workspace === "shared") return birth;
        return {
          ...birth,
          copy: await (await import("../workspace/copies/copy.ts")).makeCopy(place, signal),
        };
      };
      await this.#assign({ child_id, job_id, name: birth.name, prompt: request.prompt, prepare });
      return this.#find(child_id);
    } catch (error) {
      if (request.workspace === "isolated" && roster.get(child_id) === undefined)
        await (await import("../workspace/copies/retire.ts")).removeFolder(place.folder);
      throw new Error(`No child was started: ${messageOf(error)}`, { cause: error });
    }
  }

  /** For at most the blocking budget. */
  async #awaitReports(members: readonly Member[], signal: AbortSignal): Promise<Member[]> {
    const { host, plan } = this.#parent.parts;
    const deadline = host.clock.monotonic() + plan.settings.toolBlockingBudgetMs;
    let isOver = false;
    let cancelTimer = (): void => {};
    const timeIsUp = new Promise<void>((resolve) => {
      const look = (): void => {
        cancelTimer();
        const left = signal.aborted ? 0 : deadline - host.clock.monotonic();
        if (left <= 0) resolve();
        else cancelTimer = host.clock.after(left, look);
      };
      signal.addEventListener("abort", look, { once: true });
      look();
    });
    const reported = this.#parent.until(({ jobs }) => isOver || members.every(({ job }) => !(job in jobs)));
    await Promise.race([reported, timeIsUp]).finally(() => {
      isOver = true;
      cancelTimer();
    });
    return members.map(({ info }) => this.#find(info.id));
  }

  collect(child: string | null, signal: AbortSignal): Promise<Member[]> {
    const { state } = this.#parent.loop;
    const isOwed = ({ job }: Member): boolean => job in state.jobs || lettersOf(state, [job]).length > 0;
    return this.#awaitReports(child === null ? this.list().filter(isOwed) : [this.#find(child)], signal);
  }

  async message(child: string, message: string, key: string, signal: AbortSignal): Promise<Member> {
    const { info, job } = this.#find(child);
    if (!/[^\s\0]/.test(message)) throw new Error("Nothing was sent: give the message as text.");
    const job_id = idFor("job", key);
    if (job === job_id) return this.#find(info.id);

    const { host, plan } = this.#parent.parts;
    const text = secretsOf(plan.mcp.servers, host.env).hide(message.toWellFormed());
    const assignment = await this.#supervisor.assignmentOf(job);
    if (await assignment?.deliver({ key: job_id, text })) return this.#find(info.id);

    await this.#awaitReports([this.#find(info.id)], signal);
    await this.#assign({ child_id: info.id, job_id, name: info.name, prompt: text, prepare: null });
    if (this.#find(info.id).job === job_id) return this.#find(info.id);
    throw new Error(`Nothing was sent: ${titleOf(info)} is just ending. Send it again once it has reported.`);
  }

  async cancel(child: string | null, signal: AbortSignal): Promise<Member> {
    const running = this.list().filter(({ info }) => info.status === "running");
    const member = this.#find(child ?? (running.length === 1 ? (running[0]?.info.id ?? "") : ""));
    await this.#parent.loop.submit(() => ({ type: "dismiss", child_id: member.info.id }));
    await this.#awaitReports([member], signal);
    return this.#find(member.info.id);
  }
}
