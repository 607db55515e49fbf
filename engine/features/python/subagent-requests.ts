// `spawn` and `agents` in the kernel, which do what the two tools do.
import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import * as z from "zod";
import type { Subagent, SubagentInfo } from "../../views/subagent-info.ts";
import { SpawnRequest, type Subagents } from "../calls/subagents.ts";
import { handler, type RequestDeps, type RequestHandler, runAsNestedCall } from "./handler.ts";

const ById = z.object({ id: z.string() });

function toKernelValue({
  info,
  report,
}: Subagent): SubagentInfo & { answer: string | null; report: string | null } {
  return { ...info, answer: report?.answer ?? null, report: report?.text ?? null };
}

export function subagentHandlers(deps: RequestDeps): Record<string, RequestHandler> {
  const { signal, router } = deps;
  // Each request that waits listens to it, and Node warns of more than ten.
  setMaxListeners(0, signal);
  /** With no `action`, it is a call of spawn_agent. */
  const toolHandler = <Schema extends z.ZodType<object>>(
    action: string | null,
    schema: Schema,
    serve: (subagents: Subagents, given: z.output<Schema>, stopWaiting: AbortSignal) => unknown,
  ): RequestHandler =>
    handler(schema, (given, parent) => {
      const name = action === null ? "spawn_agent" : "agents";
      const input = { ...(action !== null && { action }), ...given };
      return runAsNestedCall(deps, { parent, name, input }, async ({ waitExpired }) => ({
        value: await serve(await deps.services.subagents(), given, AbortSignal.any([signal, waitExpired])),
      }));
    });
  // A model's text reaches its subagent as written, but code may have read a secret into it.
  const masked = (text: string): string => deps.services.secrets.refreshed().hide(text);
  const collect = (subagent: Subagent): ReturnType<typeof toKernelValue> => {
    const merged = subagent.info.hand_back;
    // The code may print none of it, and the model must learn of work that did not reach its directory.
    const isFullyMerged =
      merged === undefined || (merged.conflicts.length === 0 && merged.error === undefined);
    if (subagent.report !== null && isFullyMerged && subagent.info.unfinished === undefined)
      router.collected(subagent.job);
    return toKernelValue(subagent);
  };

  return {
    "agents.spawn": toolHandler(null, SpawnRequest, async (subagents, request) =>
      toKernelValue(
        await subagents.spawn({ ...request, prompt: masked(request.prompt) }, randomUUID(), signal),
      ),
    ),
    "agents.list": toolHandler("list", z.object({}), (subagents) => subagents.list().map(toKernelValue)),
    "agents.collect": toolHandler(
      "collect",
      z.object({ id: z.string().nullable() }),
      async (subagents, { id }, stopWaiting) => (await subagents.collect(id, stopWaiting)).map(collect),
    ),
    "agents.message": toolHandler(
      "message",
      ById.extend({ text: z.string() }),
      async (subagents, { id, text }, stopWaiting) =>
        toKernelValue(await subagents.message(id, masked(text), randomUUID(), stopWaiting)),
    ),
    "agents.cancel": toolHandler("cancel", ById, async (subagents, { id }, stopWaiting) =>
      collect(await subagents.cancel(id, stopWaiting)),
    ),
  };
}
