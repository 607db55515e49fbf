// Dispatches a kernel's requests to their handlers. Only requests that the gate has accepted arrive here.
import * as z from "zod";
import type { FrameFacts } from "../../../model/python/frames.ts";
import { messageOf } from "../../base/errors.ts";
import { isCallable } from "../calls/tool-source.ts";
import { commandHandlers } from "./command-requests.ts";
import { FileRequests } from "./file-requests.ts";
import { handler, type RequestDeps, RequestError, type RequestHandler } from "./handler.ts";
import type { KernelRequest, RequestReply } from "./protocol.ts";
import { subagentHandlers } from "./subagent-requests.ts";

/** Twice what the runtime sends at once. A request is in flight until its reply has been written. */
const MAX_IN_FLIGHT = 32;
const MAX_FUNCTIONS = 256;
const MAX_FUNCTION_BYTES = 65_536;

const Registration = z.object({
  name: z.string().refine((name) => /^[^/*]+$/.test(name) && isCallable(`remote/${name}`), "names no tool"),
  module: z.string(),
  qualified_name: z.string(),
  description: z.string(),
  schema: z.record(z.string(), z.unknown()),
});

function register(given: z.infer<typeof Registration>, functions: RequestDeps["functions"]): null {
  const { name, schema: inputSchema } = given;
  const description = given.description || `The Python function ${given.module}.${given.qualified_name}.`;
  const tool = { name, description, inputSchema };
  if (Buffer.byteLength(JSON.stringify(tool)) > MAX_FUNCTION_BYTES)
    throw new RequestError("too_large", `The docstring and schema of ${name} are over 64 KiB. Shorten them.`);
  if (functions.size >= MAX_FUNCTIONS && !functions.has(name))
    throw new RequestError("failed", `A kernel offers at most ${MAX_FUNCTIONS} functions. Reuse a name.`);
  functions.set(name, tool);
  return null;
}

export class RequestDispatcher {
  readonly #handlers: ReadonlyMap<unknown, RequestHandler>;
  #inFlight = 0;

  constructor(deps: RequestDeps) {
    this.#handlers = new Map([
      ...Object.entries(new FileRequests(deps).handlers),
      ...Object.entries(subagentHandlers(deps)),
      ...Object.entries(commandHandlers(deps)),
      ["remote.register", handler(Registration, (given) => register(given, deps.functions))],
    ]);
  }

  typeOf({ type }: KernelRequest): FrameFacts["type"] {
    if (typeof type !== "string") return "none";
    return this.#handlers.has(type) ? "served" : "unserved";
  }

  async #replyTo(request: KernelRequest, parent: string): Promise<RequestReply> {
    try {
      if (this.#inFlight > MAX_IN_FLIGHT)
        throw new RequestError("busy", `${MAX_IN_FLIGHT} requests are in flight. Wait for one to end.`);
      return { status: "ok", value: await this.#handlers.get(request.type)?.(request.arguments, parent) };
    } catch (error) {
      const reason = error instanceof RequestError ? error.reason : "failed";
      return { status: "error", reason, message: messageOf(error) };
    }
  }

  /** Sends exactly one reply. */
  async serve(
    request: KernelRequest,
    parent: string,
    send: (reply: RequestReply, onWritten: () => void) => void,
  ): Promise<void> {
    this.#inFlight += 1;
    send(await this.#replyTo(request, parent), () => {
      this.#inFlight -= 1;
    });
  }
}
