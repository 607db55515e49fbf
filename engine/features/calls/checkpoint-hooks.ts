// How a call or a job gets its checkpoints. The checkpoints feature implements it.
import type { ChangeSet } from "../../../model/session/schema/written.ts";
import type { Observation } from "../../core/observation.ts";
import type { Tool } from "../../core/tool.ts";

export interface CheckpointHooks {
  /** Takes one now. Rejects if it fails. */
  take(): Promise<unknown>;
  /** Null if this work needs no checkpoint. Otherwise it must wait for this, and must not act if that rejects. */
  before(work: string): Promise<void> | null;
  /** Rejects unless a checkpoint holds what is at these paths, ignored or not. They are relative, and in bytes. */
  hold(paths: readonly string[]): Promise<void>;
  /** Submits the work's end, with the checkpoint that follows it if it may have written. */
  submitEnd(work: string, end: Observation): Promise<unknown>;
  /** Makes again the writes that a person has approved. */
  applyWrites(changes: readonly ChangeSet[]): Promise<void>;
}

/** The tool, waiting for its checkpoint first. */
export function afterCheckpoint<Runs extends Pick<Tool, "run">>(
  hooks: CheckpointHooks,
  work: string,
  tool: Runs,
): Runs {
  const run: Tool["run"] = (input, context) =>
    hooks.before(work)?.then(() => {
      if (context.signal.aborted) throw new Error("Nothing was run: the call was stopped.");
      return tool.run(input, context);
    }) ?? tool.run(input, context);
  return { ...tool, run };
}
