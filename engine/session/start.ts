// Starts a session's runtime, and connects it to the subagents feature as a parent and as a subagent.

import { directoryProblem } from "../base/directory.ts";
import type { ParentSession, SubagentOptions, SubagentSession } from "../features/subagents/parent.ts";
import { turnResult } from "../views/result.ts";
import type { SubagentRecord } from "../views/subagent-index.ts";
import type { RuntimeDeps } from "./deps.ts";
import { createRuntime, type Opener, openRuntime } from "./open.ts";
import { Runtime } from "./runtime.ts";
import { OpenSession } from "./session.ts";

async function openSubagent(
  parent: Runtime,
  record: SubagentRecord,
  { slots, listener }: SubagentOptions,
): Promise<Runtime> {
  const { planSubagent, replanSubagent } = await import("./subagents/plan.ts");
  const { deps: parts, spending } = parent;
  const { spawn } = record;
  const id = spawn.child_id;
  const opener: Opener = {
    host: {
      ...parts.host,
      listener,
      closesAfterTurn: true,
      traceOf: async () => parts.trace?.ofSubagent(id),
    },
    store: parts.store,
    start(subagentParts) {
      spending.join(id, subagentParts.from.state, record.spent);
      return startRuntime({ ...subagentParts, slots, spending, treeLoops: parent.treeLoops });
    },
  };
  const [stored] = await parts.store.find(id);
  // An imported journal may name any session as its subagent.
  if (stored !== undefined && stored.parentId !== parts.id)
    throw new Error(`${id} belongs to another session, and is not a subagent of this one`);
  if (stored !== undefined)
    return openRuntime(opener, id, {}, (earlier) => replanSubagent(parts, spawn, earlier));

  const plan = await planSubagent(parts, spawn);
  const problem = directoryProblem(plan.setup.cwd);
  if (problem !== null) throw new Error(problem);
  return createRuntime(opener, { id, name: null, plan, prompt: spawn.prompt });
}

function asSubagentSession(runtime: Runtime): SubagentSession {
  const { id, views } = runtime.deps;
  const session = new OpenSession(runtime, () =>
    Promise.reject(new Error("a parent cannot fork its subagent")),
  );
  return {
    loop: runtime.loop,
    inOrder: (request) => runtime.inOrder(request),
    readInbox: () => runtime.inbox.read(),
    resume: () => session.resume(),
    cancel: () => session.cancel(),
    close: () => runtime.close(),
    latestResult: () => turnResult(views.conversation.latestTurn, id, ""),
  };
}

function asParent(runtime: Runtime): ParentSession {
  const { deps: parts, loop, spending } = runtime;
  const { id, host, store, plan, views } = parts;
  return {
    id,
    cwd: plan.setup.cwd,
    home: host.home,
    config: plan.config,
    settings: plan.settings,
    clock: host.clock,
    store,
    get children() {
      return views.session.subagents.byId;
    },
    loop,
    spending,
    get staysOpen() {
      return runtime.staysOpen;
    },
    get isClosing() {
      return runtime.isClosing;
    },
    until: (isOver) => runtime.until(isOver),
    isProtected: (real) => runtime.services.protection?.guard.forbidsWrite(real) ?? false,
    modelFor: async (request) => (await import("./subagents/model-choice.ts")).modelFor(plan, request),
    checkSubagent: async (spec) => (await import("./subagents/plan.ts")).planSubagent(parts, spec),
    openSubagent: async (record, options) => asSubagentSession(await openSubagent(runtime, record, options)),
  };
}

export function startRuntime(parts: RuntimeDeps): Runtime {
  return new Runtime(parts, asParent);
}
