// The general form of a condition. The user's functions see only true and false, so a call of which the engine cannot
// tell is tried each way, and the condition keeps every memory that is possible.
import * as z from "zod";
import type { Remembered } from "./definition.ts";
import type { Json } from "./facts.ts";
import type { Truth } from "./truth.ts";

export const MAX_POSSIBLE_MEMORIES = 16;
export const MAX_MEMORY_LENGTH = 32_768;

/** Each as JSON. Null once a function has thrown or a bound was passed: the condition is then unknown for good. */
export const PossibleMemories = z.array(z.string()).nullable();
export type PossibleMemories = z.infer<typeof PossibleMemories>;

/** `is` follows the order of `watches`. `value` is JSON, or null if reading it threw. */
export interface UncertainCall {
  id: string;
  is: Truth[];
  value: string | null;
}

export type UncertainEvent =
  | ({ type: "started" } & UncertainCall)
  | ({ type: "ended"; success: boolean } & UncertainCall)
  | { type: "changed"; by: string | null; isSure: boolean };

/** How the rules reach a user's functions. `memories` is undefined before the first step. */
export interface UserCode {
  step(condition: string, memories: PossibleMemories | undefined, event: UncertainEvent): PossibleMemories;
  holds(condition: string, memories: PossibleMemories | undefined, call: UncertainCall): Truth;
}

function readingsOf(names: string[], is: Truth[]): Record<string, boolean>[] {
  let readings: Record<string, boolean>[] = [{}];
  for (const [index, name] of names.entries()) {
    const values = is[index] === "unknown" ? [false, true] : [is[index] === "yes"];
    readings = readings.flatMap((reading) => values.map((value) => ({ ...reading, [name]: value })));
  }
  return readings;
}

function stepped(condition: Remembered, memory: string, event: UncertainEvent): string[] {
  if (event.type === "changed") {
    const after = JSON.stringify(condition.step(JSON.parse(memory), { type: "changed", by: event.by }));
    return event.isSure ? [after] : [memory, after];
  }
  return readingsOf(Object.keys(condition.watches), event.is).map((is) => {
    if (!Object.values(is).includes(true)) return memory;
    if (event.value === null) throw new Error("the call has no value");
    const value: Json = JSON.parse(event.value);
    return JSON.stringify(condition.step(JSON.parse(memory), { ...event, is, value }));
  });
}

function answers(condition: Remembered, memory: string, { id, is, value }: UncertainCall): unknown[] {
  if (value === null) throw new Error("the call has no value");
  return readingsOf(Object.keys(condition.watches), is).map((reading) =>
    condition.holds(JSON.parse(memory), { id, is: reading, value: JSON.parse(value) }),
  );
}

/** Runs the functions of these conditions. Whatever goes wrong in one makes it unknown. */
export function userCodeOf(conditions: Readonly<Record<string, Remembered>>): UserCode {
  const isMemory = (json: unknown): boolean => typeof json === "string" && json.length <= MAX_MEMORY_LENGTH;
  return {
    step(id, memories, event) {
      const condition = conditions[id];
      if (condition === undefined || memories === null) return null;
      try {
        const before = memories ?? [JSON.stringify(condition.start)];
        const after = [...new Set(before.flatMap((memory) => stepped(condition, memory, event)))];
        return after.length <= MAX_POSSIBLE_MEMORIES && after.every(isMemory) ? after.sort() : null;
      } catch {
        return null;
      }
    },
    holds(id, memories, call) {
      const condition = conditions[id];
      if (condition === undefined || memories === null) return "unknown";
      try {
        const possible = memories ?? [JSON.stringify(condition.start)];
        const all = possible.flatMap((memory) => answers(condition, memory, call));
        if (all.every((answer) => answer === true)) return "yes";
        return all.every((answer) => answer === false) ? "no" : "unknown";
      } catch {
        return "unknown";
      }
    },
  };
}
