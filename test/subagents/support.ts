import { expect } from "vitest";
import { auditJournal } from "../../engine/audit/replay.ts";
import { storedSource } from "../../engine/core/source.ts";
import type { CreateOptions, SessionEvent } from "../../engine/index.ts";
import { LocalEngine } from "../../engine/session/engine.ts";
import { library } from "../support/library.ts";
import { until } from "../support/project.ts";
import { call, type Reply, type Request, say, stall } from "../support/strict-provider.ts";

type Part = Reply | ((request: Request) => Reply | Promise<Reply>);

/** The task of the sessions that `project` starts. */
export const ROOT_TASK = "the task";

/** A note of running jobs may follow it in the same message. */
const taskOf = ({ userTexts: [first = ""] }: Request) => first.split("\n")[0];

/**
 * A script for a tree of sessions: the replies of each, by its first message. A reply is picked by how many the
 * conversation holds, so a request that is sent again after a crash gets the same. The last one repeats.
 */
export function scriptByTask(parts: Record<string, Part[]>) {
  return async (request: Request) => {
    const replies = parts[taskOf(request)] ?? [];
    const { messages = [] } = JSON.parse(request.raw);
    const given = messages.filter(({ role }) => role === "assistant").length;
    const part = replies[Math.min(given, replies.length - 1)];
    return typeof part === "function" ? part(request) : part;
  };
}

/** The requests of the session that has this task. */
export function requestsOf(requests: readonly Request[], task: string) {
  return requests.filter((request) => taskOf(request) === task);
}

export const spawn = (prompt: string, more: object = {}) =>
  call("spawn_agent", { prompt, name: prompt, ...more });

export const isolated = (prompt: string) => spawn(prompt, { workspace: "isolated" });

export const agents = (action: string, id?: string, text?: string) => call("agents", { action, id, text });

/** A reply that is held back until something has happened. */
export const after = (ready: () => unknown, reply: Reply) => async () => {
  await until("the scripted reply is due", ready);
  return reply;
};

export const HANGS = stall(say("Half"));

/** An event, unwrapped down to the session that it happened in. */
function unwrapped(event: SessionEvent): SessionEvent {
  return event.type === "child.event" ? unwrapped(event.data.event) : event;
}

/** The environment that loads a script of the tests' into the command. */
export const preloading = (script: string) => ({
  NODE_OPTIONS: `--import=${new URL(script, import.meta.url)}`,
});

/** Audits every session of a home, and gives them. */
export async function auditAll(home: string) {
  const engine = new LocalEngine({ home });
  try {
    const sessions = await engine.sessions();
    for (const { id } of sessions) {
      const { store, row } = await engine.find(id);
      expect((await auditJournal(storedSource(store, row))).findings).toEqual([]);
    }
    return sessions;
  } finally {
    await engine.close();
  }
}

/** The library, on a script for a tree of sessions. */
export async function subagentProject(parts: Record<string, Part[]>, files: Record<string, string> = {}) {
  const it = await library(scriptByTask(parts));
  for (const [name, content] of Object.entries(files)) it.write(name, content);
  const asked = (task: string) => requestsOf(it.requests, task);
  return {
    ...it,
    asked,
    /** The tool results that this session's model has read. */
    told: (task = ROOT_TASK) => asked(task).at(-1)?.results ?? [],
    /** The reports that came to it as mail. */
    mail: (task = ROOT_TASK) =>
      (asked(task).at(-1)?.userTexts ?? [])
        .flatMap((text) => text.split(/(?=\[Your job )/))
        .filter((text) => text.includes("[Your subagent")),
    statuses: () => it.data("child.reported").map(({ status }) => status),
    /** The data of each event of this type, anywhere in the tree. */
    anywhere: (type: SessionEvent["type"]) =>
      it.events.map(unwrapped).flatMap((event) => (event.type === type ? [event.data] : [])),
    run: async (options: Partial<CreateOptions> = {}) => (await it.create(options)).run(ROOT_TASK),
    allReplayClean: () => auditAll(it.home),
  };
}
