// `spawn` and `agents` in the kernel, which do what the two tools do.
import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import * as z from "zod";
import type { Subagent, SubagentInfo } from "../../views/subagent-info.ts";
import { SpawnRequest, type Subagents } from "../calls/subagents.ts";
import { asCall, type Handler, handler, type RequestPlace } from "./handler.ts";

const Named = z.object({ id: z.string() });

function valueOfChild({
  info,
  report,
}: Subagent): SubagentInfo & { answer: string | null; report: string | null } {
  return { ...info, answer: report?.answer ?? null, report: report?.text ?? null };
}

export function childHandlers(place: RequestPlace): Record<string, Handler> {
  const { signal, audience } = place;
  // Each request that waits listens to it, and Node warns of more than ten.
  setMaxListeners(0, signal);
  /** With no `action`, it is a call of spawn_agent. */
  const calling = <Schema extends z.ZodType<object>>(
    action: string | null,
    schema: Schema,
    serve: (children: Subagents, given: z.output<Schema>, stopWaiting: AbortSignal) => unknown,
  ): Handler =>
    handler(schema, (given, parent) => {
      const name = action === null ? "spawn_agent" : "agents";
      const input = { ...(action !== null && { action }), ...given };
      return asCall(place, { parent, name, input }, async ({ waitExpired }) => ({
        value: await serve(await place.services.subagents(), given, AbortSignal.any([signal, waitExpired])),
      }));
    });
  // A model's text reaches its subagent as written, but code may have read a secret into it.
  const masked = (text: string): string => place.services.secrets.refreshed().hide(text);
  const taken = (child: Subagent): ReturnType<typeof valueOfChild> => {
    const merged = child.info.hand_back;
    // The code may print none of it, and the model must hear of work that did not reach its directory.
    const isWhole = merged === undefined || (merged.conflicts.length === 0 && merged.error === undefined);
    if (child.report !== null && isWhole && child.info.unfinished === undefined)
      audience.collected(child.job);
    return valueOfChild(child);
  };

  return {
    "agents.spawn": calling(null, SpawnRequest, async (children, request) =>
      valueOfChild(
        await children.spawn({ ...request, prompt: masked(request.prompt) }, randomUUID(), signal),
      ),
    ),
    "agents.list": calling("list", z.object({}), (children) => children.list().map(valueOfChild)),
    "agents.collect": calling(
      "collect",
      z.object({ id: z.string().nullable() }),
      async (children, { id }, stopWaiting) => (await children.collect(id, stopWaiting)).map(taken),
    ),
    "agents.message": calling(
      "message",
      Named.extend({ text: z.string() }),
      async (children, { id, text }, stopWaiting) =>
        valueOfChild(await children.message(id, masked(text), randomUUID(), stopWaiting)),
    ),
    "agents.cancel": calling("cancel", Named, async (children, { id }, stopWaiting) =>
      taken(await children.cancel(id, stopWaiting)),
    ),
  };
}
