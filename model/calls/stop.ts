// Stopping work as it really happens: ask first (TERM, or an abort signal), and force it (KILL) once the
// grace has passed. Neither ends the work. Only its owner's report does.
import * as z from "zod";
import { Millis } from "../common/count.ts";

export const Stop = z.discriminatedUnion("phase", [
  z.strictObject({ phase: z.literal("running") }),
  z.strictObject({ phase: z.literal("stopping"), since: Millis }),
  z.strictObject({ phase: z.literal("killing") }),
]);
export type Stop = z.infer<typeof Stop>;

export const StopRequest = z.strictObject({ kind: z.literal("stop"), now: Millis });
export const Tick = z.strictObject({ kind: z.literal("tick"), now: Millis, graceMs: Millis });
export const StopEvent = z.discriminatedUnion("kind", [StopRequest, Tick]);
export type StopEvent = z.infer<typeof StopEvent>;

export type StopSignal = "TERM" | "KILL";

export interface StopStep {
  state: Stop;
  signal: StopSignal | null;
}

export const RUNNING: Stop = { phase: "running" };

export function stopStep(stop: Stop, event: StopEvent): StopStep {
  if (event.kind === "stop" && stop.phase === "running") {
    return { state: { phase: "stopping", since: event.now }, signal: "TERM" };
  }
  if (event.kind === "tick" && stop.phase === "stopping" && event.now - stop.since >= event.graceMs) {
    return { state: { phase: "killing" }, signal: "KILL" };
  }
  return { state: stop, signal: null };
}
