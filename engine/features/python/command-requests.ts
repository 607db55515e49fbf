// A kernel's `bash()`. The command runs beside the kernel, between two requests that the host journals as one call.
import path from "node:path";
import * as z from "zod";
import type { WorkContext } from "../../core/tool.ts";
import { checkCodeHoldsNoMask } from "../calls/mask-guard.ts";
import {
  handler,
  hostPathOf,
  type RequestDeps,
  RequestError,
  type RequestHandler,
  runAsNestedCall,
} from "./handler.ts";

const MAX_RUNNING = 1024;

/** The runtime numbers each command, so that it can report the end even if it missed the reply. */
const Start = z.object({ number: z.int(), command: z.string(), cwd: z.string() });
const End = z.object({
  number: z.int(),
  output: z.string(),
  exit_code: z.int().nullable(),
  error: z.string().nullable(),
});
type End = z.infer<typeof End>;

interface Running {
  end(end: End | null): void;
  /** Resolves once the command's end is in the journal. */
  recorded: Promise<unknown>;
}

function exitCodeOf(end: End | null, context: WorkContext): number | null {
  if (end === null) throw new Error("The kernel ended while the command ran, and its output is lost.");
  context.output(end.output);
  if (end.error !== null || end.exit_code === null) throw new Error(end.error ?? "It has no exit code.");
  return end.exit_code;
}

export function commandHandlers(deps: RequestDeps): Record<string, RequestHandler> {
  const running = new Map<number, Running>();
  deps.signal.addEventListener("abort", () => {
    for (const command of running.values()) command.end(null);
  });

  /** Resolves once the command may run: to the id of its call, for the shims. */
  const admit = ({ number, command, cwd }: z.infer<typeof Start>, parent: string): Promise<string> =>
    new Promise((admitted, refused) => {
      if (running.size >= MAX_RUNNING)
        throw new RequestError("busy", `${MAX_RUNNING} commands are running. Wait for one to end.`);
      if (running.has(number)) throw new RequestError("invalid", `Command ${number} is running already.`);
      let end: Running["end"] = () => {};
      const ended = new Promise<End | null>((resolve) => {
        end = resolve;
      });
      if (deps.signal.aborted) end(null);
      const folder = hostPathOf(deps, { path: ".", cwd });
      const input = { command, ...(path.normalize(folder) !== "." && { cwd: folder }) };
      const call = runAsNestedCall(deps, { parent, name: "bash", input }, async (context) => {
        await checkCodeHoldsNoMask(command, context);
        admitted(context.callId);
        return { value: null, exitCode: exitCodeOf(await ended, context) };
      });
      running.set(number, { end, recorded: call.catch(refused).finally(() => running.delete(number)) });
    });

  return {
    "bash.admit": handler(Start, admit),
    "bash.end": handler(End, async (end) => {
      const command = running.get(end.number);
      command?.end(end);
      await command?.recorded;
      return null;
    }),
  };
}
