// A session's children, as its tools and its kernel reach them.

import * as z from "zod";
import { WorkspaceMode } from "../../../model/session/schema/subagents.ts";
import type { Subagent } from "../../views/subagent-info.ts";

const text = z.string().regex(/[^\s\0]/, "must not be blank");

export const SpawnRequest = z.object({
  prompt: text.describe("The whole task: the child sees none of your conversation"),
  name: z.string().nullish(),
  workspace: z.enum(WorkspaceMode.options).nullish(),
  model: z.string().nullish(),
  blueprint: z.string().nullish(),
  config: z.record(z.string(), z.unknown()).nullish().describe("For the blueprint"),
});
export type SpawnRequest = z.infer<typeof SpawnRequest>;

/** A `child` is an id or a name. A repeat of a `key` does nothing twice. Errors are in words for the model. */
export interface Children {
  spawn(request: SpawnRequest, key: string, signal: AbortSignal): Promise<Subagent>;
  list(): Subagent[];
  /** Waits, for at most the blocking budget, for one child or else for all whose reports the model is owed. */
  collect(child: string | null, signal: AbortSignal): Promise<Subagent[]>;
  message(child: string, text: string, key: string, signal: AbortSignal): Promise<Subagent>;
  /** Stops it, and waits for its report as `collect` does. */
  cancel(child: string, signal: AbortSignal): Promise<Subagent>;
}

export interface SubagentServices {
  children(): Promise<Children>;
}
