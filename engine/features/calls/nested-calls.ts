// Runs the calls that code in the kernel makes. The rules admit each, and its start is durable before it acts.
import { configOf, limitsOf, workOf } from "../../../model/session/lookup.ts";
import { newId } from "../../base/ids.ts";
import type { PolicyLayer } from "../../base/settings/policy.ts";
import type { Loop } from "../../core/loop.ts";
import type { NestedCall, Tool, ToolEnvironment } from "../../core/tool.ts";
import { BUILT_IN_TOOLS } from "../../session/toolbox.ts";
import { causeOf } from "../../views/words.ts";
import { intentOf, observeEnd } from "./observations.ts";
import { Work, type WorkEnding } from "./work.ts";

/** A user's tool may have one of their names, but it is the built-in one that the kernel reaches. */
const toolbox = new Map(BUILT_IN_TOOLS.map((tool) => [tool.spec.name, tool]));

interface NestedCallParts {
  loop: Pick<Loop, "submit" | "state">;
  policy: readonly PolicyLayer[];
  place: ToolEnvironment;
  /** Called when a command has ended, before the code that ran it can do anything more. */
  afterCommand(): void;
}

/** Resolves once the call's end is durable: to why the policy refused it, or else to null. */
export async function runNestedCall(
  { loop, policy, place, afterCommand }: NestedCallParts,
  { parent, name, input }: NestedCall,
  run: Tool["run"],
): Promise<string | null> {
  const [id, text] = [newId("call"), JSON.stringify(input)];
  place.secrets.watchFilesNamedIn(text, place.cwd);
  const [first] = await loop.submit((put) => {
    const intent = intentOf({ name, arguments: text }, { toolbox, policy }, put);
    return { type: "nested_call", id, parent, name, arguments: put(text), intent };
  });
  if (first?.type === "tool.completed")
    return causeOf(first.data) ?? "Nothing was run: the call was refused.";
  const open = loop.state.nestedCalls?.[id];
  if (open === undefined) throw new Error("Nothing was run: the call was not started.");

  let onEnd = (_: WorkEnding): void => {};
  const ending = new Promise<WorkEnding>((resolve) => {
    onEnd = resolve;
  });
  const work = new Work({
    tool: { run, ...(toolbox.get(name)?.printsToTerminal && { printsToTerminal: true }) },
    input,
    earlierAttempts: 0,
    // The code has the whole output, and the model is not shown it, so nothing beyond the window is saved.
    artifactPath: "",
    artifactMaxBytes: 0,
    place: { ...place, callId: id, limits: limitsOf(configOf(loop.state), open) },
    onChange: () => {},
    onEnd,
  });
  await work.run();
  if (name === "bash") afterCommand();
  await loop.submit(observeEnd(workOf(id), await ending, work.report()));
  return null;
}
