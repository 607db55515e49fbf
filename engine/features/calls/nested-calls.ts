// Runs the calls that code in the kernel makes. The rules admit each, and its start is durable before it acts.

import { configOf, limitsOf, workOf } from "../../../model/session/lookup.ts";
import type { NestedTool } from "../../../model/session/schema/facts.ts";
import { newId } from "../../base/ids.ts";
import type { CommandPolicy } from "../../base/settings/policy.ts";
import type { Feature } from "../../core/feature.ts";
import type { Loop } from "../../core/loop.ts";
import type { PolicyReader } from "../../core/policy-reader.ts";
import type { Tool, Toolbox, ToolEnvironment } from "../../core/tool.ts";
import { refusalText } from "../../views/prompt/messages.ts";
import { afterCheckpoint, type CheckpointHooks } from "./checkpoint-hooks.ts";
import { intentOf, observeEnd } from "./observations.ts";
import type { WorkEnding } from "./reporter.ts";
import { Work } from "./work.ts";

interface NestedCallDeps {
  loop: Pick<Loop, "submit" | "state">;
  policy: CommandPolicy;
  policies: PolicyReader | undefined;
  environment: ToolEnvironment;
  checkpoints: CheckpointHooks;
  /** The built-in tools, which the kernel reaches even where a user's tool has taken a name. */
  toolbox: Toolbox;
  /** Called when a command has ended, before the code that ran it can do anything more. */
  afterCommand(): void;
}

export function nestedCallsFeature(deps: NestedCallDeps): Feature & { run: RunNested } {
  const running = new Map<string, Work>();
  return {
    run: (call, run) => runNestedCall(deps, running, call, run),
    onEvent({ type, data }) {
      if (type === "tool.wait_expired") running.get(data.tool_call_id)?.expireWait();
    },
  };
}

/** Resolves once the call's end is durable: to why the policy refused it, or else to null. */
async function runNestedCall(
  { loop, policy, policies, environment, toolbox, afterCommand, checkpoints }: NestedCallDeps,
  running: Map<string, Work>,
  { parent, name, input }: NestedCall,
  run: Tool["run"],
): Promise<string | null> {
  const [id, text] = [newId("call"), JSON.stringify(input)];
  environment.secrets.watchFilesNamedIn(text, environment.cwd);
  // The cell may have just changed a file. A failure is journaled, and counts as a possible change.
  if (loop.state.config?.checkpoints && policies?.needsCheckpoint({ name, arguments: text }))
    await checkpoints.take().catch(() => {});
  const events = await loop.submit((put) => {
    const intent = intentOf({ name, arguments: text }, { toolbox, policy, policies }, put);
    return { type: "nested_call", id, parent, name, arguments: put(text), intent };
  });
  const refusal = events.find(({ type, data }) => type === "tool.completed" && data.tool_call_id === id);
  if (refusal?.type === "tool.completed")
    return refusalText(refusal.data) ?? "Nothing was run: the call was refused.";
  const open = loop.state.nestedCalls?.[id];
  if (open === undefined) throw new Error("Nothing was run: the call was not started.");

  let onEnd = (_: WorkEnding): void => {};
  const ending = new Promise<WorkEnding>((resolve) => {
    onEnd = resolve;
  });
  const work = new Work({
    tool: afterCheckpoint(checkpoints, workOf(id), {
      run,
      ...(toolbox.get(name)?.printsToTerminal && { printsToTerminal: true as const }),
    }),
    input,
    earlierAttempts: 0,
    // The code has the whole output, and the model is not shown it, so nothing beyond the window is saved.
    artifactPath: "",
    artifactMaxBytes: 0,
    context: { ...environment, callId: id, limits: limitsOf(configOf(loop.state), open) },
    onChange: () => {},
    onEnd,
  });
  running.set(id, work);
  if (open.waitExpired) work.expireWait();
  await work.run();
  running.delete(id);
  if (name === "bash") afterCommand();
  await checkpoints.submitEnd(workOf(id), observeEnd(workOf(id), await ending, work.report()));
  return null;
}

/** What code in the kernel asks for, as a call of the tool that does the same. `parent` is the call that ran it. */
export interface NestedCall {
  parent: string;
  name: NestedTool;
  input: object;
}

/** Journals the call, and runs it if the policy admits it. Resolves to why it was refused, or to null. */
export type RunNested = (call: NestedCall, run: Tool["run"]) => Promise<string | null>;
