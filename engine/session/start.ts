// Starts a session's runtime, with the means to open sessions for its subagents.

import { directoryProblem } from "../base/directory.ts";
import type { ParentSession, SubagentOptions, SubagentSession } from "../features/subagents/parent.ts";
import type { SubagentRecord } from "../views/subagent-index.ts";
import type { RuntimeDeps } from "./deps.ts";
import { createRuntime, type Opener, openRuntime } from "./open.ts";
import { Runtime } from "./runtime.ts";
import { OpenSession } from "./session.ts";

async function openSubagent(
  parent: Runtime,
  child: SubagentRecord,
  { slots, listener }: SubagentOptions,
): Promise<Runtime> {
  const { planSubagent, replanSubagent } = await import("./subagents/plan.ts");
  const { deps: parts, spending } = parent;
  const { birth } = child;
  const id = birth.child_id;
  const opener: Opener = {
    host: { ...parts.host, listener, closesAfterTurn: true },
    store: parts.store,
    start(subagentParts) {
      spending.join(id, subagentParts.from.state, child.spent);
      return startRuntime({ ...subagentParts, slots, spending });
    },
  };
  const [stored] = await parts.store.find(id);
  // An imported journal may name any session as its subagent.
  if (stored !== undefined && stored.parentId !== parts.id)
    throw new Error(`${id} is another session of this home, and no child of this one`);
  if (stored !== undefined)
    return openRuntime(opener, id, {}, (earlier) => replanSubagent(parts, birth, earlier));

  const plan = await planSubagent(parts, birth);
  const problem = directoryProblem(plan.setup.cwd);
  if (problem !== null) throw new Error(problem);
  return createRuntime(opener, { id, name: null, plan, prompt: birth.prompt });
}

function asSubagentSession(runtime: Runtime): SubagentSession {
  const { id, views } = runtime.deps;
  const session = new OpenSession(runtime, () =>
    Promise.reject(new Error("a child is not forked by its parent")),
  );
  return {
    loop: runtime.loop,
    inOrder: (request) => runtime.inOrder(request),
    readInbox: () => runtime.inbox.read(),
    resume: () => session.resume(),
    cancel: () => session.cancel(),
    close: () => runtime.close(),
    latestResult: () => views.latestTurn.result(id, ""),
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
    children: views.childIndex,
    loop,
    spending,
    get staysOpen() {
      return runtime.staysOpen;
    },
    until: (isOver) => runtime.until(isOver),
    isProtected: (real) => runtime.services.protection?.guard.forbidsWrite(real) ?? false,
    modelFor: async (request) => (await import("./subagents/model-choice.ts")).modelFor(plan, request),
    checkSubagent: async (spec) => (await import("./subagents/plan.ts")).planSubagent(parts, spec),
    openSubagent: async (child, options) => asSubagentSession(await openSubagent(runtime, child, options)),
  };
}

export function startRuntime(parts: RuntimeDeps): Runtime {
  return new Runtime(parts, asParent);
}
