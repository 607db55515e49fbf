// What the handlers of a kernel's requests share.
import path from "node:path";
import type * as z from "zod";
import type { Transport } from "../../adapters/process/transport.ts";
import { messageOf } from "../../base/errors.ts";
import { type DynamicTool, type NestedCall, validated, type WorkContext } from "../../core/tool.ts";
import type { OutputRouter } from "./output-router.ts";

export interface RequestPlace {
  transport: Transport;
  /** That of the cell which started the kernel. Only what all of a session's calls share is used. */
  context: WorkContext;
  audience: Pick<OutputRouter, "collected">;
  functions: Map<string, DynamicTool>;
  /** The nested calls whose ends are not yet in the journal. */
  calls: Set<Promise<unknown>>;
  /** Aborts when the kernel ends. */
  signal: AbortSignal;
}

type Reason = "outside" | "denied" | "refused" | "missing" | "too_large" | "invalid" | "busy" | "failed";

/** The kernel raises it with the same reason. */
export class RequestError extends Error {
  readonly reason: Reason;

  constructor(reason: Reason, message: string) {
    super(message);
    this.reason = reason;
  }
}

/** `parent` is the id of the model's call whose code made the request. */
export type Handler = (input: unknown, parent: string) => Promise<unknown>;

export function handler<Schema extends z.ZodType>(
  schema: Schema,
  serve: (input: z.output<Schema>, parent: string) => unknown,
): Handler {
  return async (input, parent) => {
    const given = await validated(schema, input).catch((error) => {
      throw new RequestError("invalid", messageOf(error));
    });
    return serve(given, parent);
  };
}

/** Serves a request as a nested call of the tool that does the same: judged by the policy, and journaled. */
export async function asCall<Value>(
  { context, signal, calls }: RequestPlace,
  call: NestedCall,
  serve: (context: WorkContext) => Promise<{ value: Value; exitCode?: number | null }>,
): Promise<Value> {
  let served: ReturnType<typeof serve> | undefined;
  const recorded = context.runNested(call, async (_, own) => {
    served = serve({ ...own, signal });
    return (await served).exitCode ?? null;
  });
  calls.add(recorded);
  const refusal = await recorded.finally(() => calls.delete(recorded));
  if (served === undefined) throw new RequestError("denied", refusal ?? "Nothing was run.");
  return (await served).value;
}

/** A kernel's path as the model would give it to a tool. One that is in no mount stays the kernel's. */
export function hostPathOf(
  { transport, context }: RequestPlace,
  given: { path: string; cwd: string },
): string {
  let file: string;
  try {
    file = transport.toHost(given.path, given.cwd);
  } catch {
    return path.resolve(given.cwd, given.path);
  }
  if (path.isAbsolute(given.path)) return file;
  const within = [context.paths.directory, context.cwd].map((folder) => path.relative(folder, file) || ".");
  return within.find((relative) => relative.split("/")[0] !== "..") ?? file;
}
