// A transcript is run through two sides, the model and the engine, which must give the same entries.
import type { Texts } from "../../engine/core/texts.ts";
import type { Event } from "../../model/session/schema/events.ts";
import type { Input } from "../../model/session/schema/inputs.ts";
import type { Action, Effect } from "../rig/actions.ts";

export type Command = Action | { kind: "pass"; ms: number } | { kind: "crash" };

/** One record, and the effects that followed it. */
export interface Entry {
  input: Input;
  events: Event[];
  texts: Texts;
  effects: Effect[];
}

export interface Side {
  /** Resolves to all that the command led to. */
  execute(command: Command): Promise<Entry[]>;
  close(): Promise<void>;
}
