// Submits a subagent's task to the parent's rules, which admit or refuse it.

import { spawnFactsOf } from "../../../model/session/routes/subagents.ts";
import type { InputOf } from "../../../model/session/schema/inputs.ts";
import type { SpawnSpec } from "../../../model/session/schema/subagents.ts";
import { subagentLimitsOf } from "../../../model/session/subagent-lookup.ts";
import { spawnVerdict } from "../../../model/subagents/child.ts";
import type { PutText, WithTexts } from "../../core/texts.ts";
import { spawnRefusalText } from "./messages.ts";
import type { ParentSession } from "./parent.ts";
import type { Supervisor } from "./supervisor.ts";

export interface SubagentTask {
  child_id: string;
  job_id: string;
  name: string | null;
  prompt: string;
  /** Null for a new task of an existing subagent. */
  spec: WithTexts<SpawnSpec> | null;
  /**
   * Makes the working copy, and returns the spec with its statistics. It is called only if the spawn is
   * admitted.
   */
  prepare?(): Promise<WithTexts<SpawnSpec>>;
}

function storeTextsOf({ name, config, ...spec }: WithTexts<SpawnSpec>, put: PutText): SpawnSpec {
  return {
    ...spec,
    name: name === null ? null : put(name),
    ...(config !== undefined && { config: put(config) }),
  };
}

function inputFrom(task: SubagentTask, running: number, put: PutText): Omit<InputOf<"assign">, "now"> {
  const { child_id, job_id, name, prompt, spec } = task;
  return {
    type: "assign",
    child_id,
    job_id,
    prompt: put(prompt),
    label: put(JSON.stringify({ ...(name !== null && { name }), id: child_id })),
    birth: spec && storeTextsOf(spec, put),
    running,
  };
}

/** Resolves once the subagent's session is open, and throws if it is refused. */
export async function submitTask(
  { loop, config, settings }: ParentSession,
  supervisor: Supervisor,
  task: SubagentTask,
): Promise<void> {
  const { slots } = supervisor;
  const running = slots.size;
  const verdictNow = () => spawnVerdict(subagentLimitsOf(config), spawnFactsOf(loop.state, running));
  const verdict = verdictNow();
  const isAdmitted = verdict === "admitted";
  // Reserve the slot before making the copy, or concurrent spawns in the tree could together exceed the limit.
  if (isAdmitted) slots.add(task.job_id);
  try {
    const spec = isAdmitted && task.prepare ? await task.prepare() : task.spec;
    const events = await loop.submit((_put, _reuse, putAsWritten) => {
      // A subagent that was not prepared must not start, even if a slot has become free since.
      if (!isAdmitted && verdictNow() === "admitted") return null;
      return inputFrom({ ...task, spec }, running, putAsWritten);
    });
    const cause = events.find((event) => event.type === "child.refused")?.data.cause ?? verdict;
    if (cause !== "admitted") throw new Error(spawnRefusalText(cause, settings.children));
  } finally {
    if (!(task.job_id in loop.state.jobs)) slots.delete(task.job_id);
  }
  await (await supervisor.runOf(task.job_id))?.opened();
}
