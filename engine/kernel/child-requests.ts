// `spawn` and `agents` in the kernel, which do what the two tools do.
import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import * as z from "zod";
import { type Child, type ChildInfo, type Children, SpawnRequest } from "../tools/children.ts";
import { checkPolicy, type Handler, handler } from "./handler.ts";
import type { RequestPlace } from "./requests.ts";

const Named = z.object({ id: z.string() });

function valueOfChild({ info, report }: Child): ChildInfo & { answer: string | null; report: string | null } {
  return { ...info, answer: report?.answer ?? null, report: report?.text ?? null };
}

export function childHandlers({ context, signal, audience }: RequestPlace): Record<string, Handler> {
  // Each request that waits listens to it, and Node warns of more than ten.
  setMaxListeners(0, signal);
  const childrenFor = (tool: string, action?: string): Promise<Children> => {
    checkPolicy(context, tool, { action });
    return context.children();
  };
  // A model's text reaches its subagent as written, but code may have read a secret into it.
  const masked = (text: string): string => context.secrets.refreshed().hide(text);
  const taken = (child: Child): ReturnType<typeof valueOfChild> => {
    const merged = child.info.hand_back;
    // The code may print none of it, and the model must hear of work that did not reach its directory.
    const isWhole = merged === undefined || (merged.conflicts.length === 0 && merged.error === undefined);
    if (child.report !== null && isWhole && child.info.unfinished === undefined)
      audience.collected(child.job);
    return valueOfChild(child);
  };

  return {
    "agents.spawn": handler(SpawnRequest, async (request) =>
      valueOfChild(
        await (await childrenFor("spawn_agent")).spawn(
          { ...request, prompt: masked(request.prompt) },
          randomUUID(),
          signal,
        ),
      ),
    ),
    "agents.list": handler(z.object({}), async () =>
      (await childrenFor("agents", "list")).list().map(valueOfChild),
    ),
    "agents.collect": handler(z.object({ id: z.string().nullable() }), async ({ id }) =>
      (await (await childrenFor("agents", "collect")).collect(id, signal)).map(taken),
    ),
    "agents.message": handler(Named.extend({ text: z.string() }), async ({ id, text }) =>
      valueOfChild(
        await (await childrenFor("agents", "message")).message(id, masked(text), randomUUID(), signal),
      ),
    ),
    "agents.cancel": handler(Named, async ({ id }) =>
      taken(await (await childrenFor("agents", "cancel")).cancel(id, signal)),
    ),
  };
}
