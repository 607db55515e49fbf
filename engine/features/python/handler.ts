// Helpers that the handlers of a kernel's requests share.

import path from "node:path";
import type * as z from "zod";
import type { Transport } from "../../adapters/process/transport.ts";
import { messageOf } from "../../base/errors.ts";
import { validated } from "../../core/tool.ts";
import type { NestedCall } from "../calls/nested-calls.ts";
import type { DynamicTool } from "../calls/tool-source.ts";
import type { FileContext } from "../files/context.ts";
import type { KernelServices } from "./deps.ts";
import type { OutputRouter } from "./output-router.ts";

export interface RequestDeps {
  transport: Transport;
  services: KernelServices;
  /** The call that started the kernel. */
  firstCallId: string;
  router: Pick<OutputRouter, "collected">;
  functions: Map<string, DynamicTool>;
  /** The nested calls whose ends are not yet in the journal. */
  calls: Set<Promise<unknown>>;
  /** Aborts when the kernel ends. */
  signal: AbortSignal;
}

type Reason = "outside" | "denied" | "refused" | "missing" | "too_large" | "invalid" | "busy" | "failed";

/** The runtime raises it in Python, with the same reason. */
export class RequestError extends Error {
  readonly reason: Reason;

  constructor(reason: Reason, message: string) {
    super(message);
    this.reason = reason;
  }
}

/** `parent` is the id of the model's call whose code made the request. */
export type RequestHandler = (input: unknown, parent: string) => Promise<unknown>;

export function handler<Schema extends z.ZodType>(
  schema: Schema,
  serve: (input: z.output<Schema>, parent: string) => unknown,
): RequestHandler {
  return async (input, parent) => {
    const given = await validated(schema, input).catch((error) => {
      throw new RequestError("invalid", messageOf(error));
    });
    return serve(given, parent);
  };
}

/** Serves a request as a nested call of the tool that does the same: judged by the policy, and journaled. */
export async function runAsNestedCall<Value>(
  { services, signal, calls }: RequestDeps,
  call: NestedCall,
  serve: (context: FileContext) => Promise<{ value: Value; exitCode?: number | null }>,
): Promise<Value> {
  let served: ReturnType<typeof serve> | undefined;
  const recorded = services.runNested(call, async (_, own) => {
    served = serve({ ...services, ...own, signal });
    return (await served).exitCode ?? null;
  });
  calls.add(recorded);
  const refusal = await recorded.finally(() => calls.delete(recorded));
  if (served === undefined) throw new RequestError("denied", refusal ?? "Nothing was run.");
  return (await served).value;
}

/** Converts a kernel's path to the one that the model would give a tool. A path outside every mount is kept. */
export function hostPathOf(
  { transport, services }: RequestDeps,
  given: { path: string; cwd: string },
): string {
  let file: string;
  try {
    file = transport.toHost(given.path, given.cwd);
  } catch {
    return path.resolve(given.cwd, given.path);
  }
  if (path.isAbsolute(given.path)) return file;
  const within = [services.paths.directory, services.cwd].map((folder) => path.relative(folder, file) || ".");
  return within.find((relative) => relative.split("/")[0] !== "..") ?? file;
}
