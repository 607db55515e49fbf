// A write to a mounted memory. The store takes the content in the commit of this event, and in no other way.
import { mayWriteMemory } from "../../permissions/mount.ts";
import type { Decision } from "../decision.ts";
import { callOf, startedCalls } from "../lookup.ts";
import type { InputOf } from "../schema/inputs.ts";

export function takeMemoryWrite(decision: Decision, { work, write }: InputOf<"remember">): void {
  const { state, config } = decision;
  const isNested = state.nestedCalls?.[callOf(work)] !== undefined;
  const isRunning =
    isNested || work in state.jobs || startedCalls(state).some(({ id }) => id === callOf(work));
  if (!isRunning || !mayWriteMemory(config.mounts ?? [], write.memory_id)) return;
  const data = { tool_call_id: callOf(work), ...write };
  decision.emit({ type: "memory.written", rule: "mount", data, next: {} });
}
