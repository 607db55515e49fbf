// One call of a function marked @remote. It runs beside any cell, and does not wait for one.
import type { WorkContext } from "../../core/tool.ts";
import type { Kernel } from "./kernel.ts";

type Kind = "not_running" | "unreachable" | "unknown" | "timeout" | "failed";

interface RemoteCall {
  /** Null unless one is ready for calls. */
  kernel: Kernel | null;
  name: string;
  input: Record<string, unknown>;
  /** Only for the message, as the rules end the wait. */
  budgetMs: number;
}

export async function callRemote(call: RemoteCall, context: WorkContext): Promise<void> {
  const { kernel, name, input, budgetMs } = call;
  const failure = (kind: Kind, message: string, reason?: string): Error => {
    context.details({ remote_error: kind, reason });
    return new Error(`remote/${name}: ${kind.replace("_", " ")}. ${message}`);
  };
  if (!kernel?.isRunning)
    throw failure("not_running", "Run any python cell to start the kernel and restore its functions.");
  if (!kernel.functions.has(name))
    throw failure("unknown", 'No function of that name is marked @remote. The name "remote/" lists them.');
  if (context.signal.aborted) throw new Error("The call was stopped before the function was run.");

  const { id, answer } = kernel.run({ op: "call", name, arguments: input }, context.callId);
  let isAbandoned = false;
  const abandon = (): void => {
    isAbandoned = true;
    kernel.process.send({ op: "cancel", id });
    kernel.forget(id);
  };
  const stopWaiting = AbortSignal.any([context.signal, context.waitExpired]);
  stopWaiting.addEventListener("abort", abandon);
  if (stopWaiting.aborted) abandon();
  const done = await answer;
  stopWaiting.removeEventListener("abort", abandon);

  if (done === null) {
    if (context.signal.aborted) throw new Error("The call was stopped. The function may still be running.");
    if (isAbandoned)
      throw failure(
        "timeout",
        `It did not return in ${budgetMs} ms, and may still run. Use a cell for slow work.`,
      );
    throw failure("unreachable", `The kernel ${await kernel.process.ended} before it answered.`);
  }
  context.output(done.text ?? "");
  if (done.error) throw failure(done.reason === "unknown" ? "unknown" : "failed", done.error, done.reason);
}
