// The interface to a session's subagents. It is here because the `python` feature needs it too, and a feature may
// import `calls` but not `subagents`.

import * as z from "zod";
import { WorkspaceMode } from "../../../model/session/schema/subagents.ts";
import type { Subagent } from "../../views/subagent-info.ts";

const text = z.string().regex(/[^\s\0]/, "must not be blank");

export const SpawnRequest = z.object({
  prompt: text.describe("The whole task: the subagent sees none of your conversation"),
  name: z.string().nullish(),
  workspace: z.enum(WorkspaceMode.options).nullish(),
  model: z.string().nullish(),
  blueprint: z.string().nullish(),
  config: z.record(z.string(), z.unknown()).nullish().describe("For the blueprint"),
});
export type SpawnRequest = z.infer<typeof SpawnRequest>;

/** A call that repeats a `key` does nothing twice. Error messages are written for the model. */
export interface Subagents {
  spawn(request: SpawnRequest, key: string, signal: AbortSignal): Promise<Subagent>;
  list(): Subagent[];
  /** Waits, for at most the blocking budget, for one subagent or else for all whose reports the model is owed. */
  collect(idOrName: string | null, signal: AbortSignal): Promise<Subagent[]>;
  message(idOrName: string, text: string, key: string, signal: AbortSignal): Promise<Subagent>;
  /** Stops it, and waits for its report as `collect` does. */
  cancel(idOrName: string, signal: AbortSignal): Promise<Subagent>;
}

export interface SubagentServices {
  subagents(): Promise<Subagents>;
}
