// Puts a task for a subagent to the parent's rules.

import { spawnFactsOf } from "../../../model/session/routes/subagents.ts";
import type { InputOf } from "../../../model/session/schema/inputs.ts";
import type { SpawnSpec } from "../../../model/session/schema/subagents.ts";
import { subagentLimitsOf } from "../../../model/session/subagent-lookup.ts";
import { spawnVerdict } from "../../../model/subagents/child.ts";
import type { PutText, WithTexts } from "../../core/texts.ts";
import { spawnRefusalText } from "./messages.ts";
import type { ParentSession } from "./parent.ts";
import type { Supervisor } from "./supervisor.ts";

export interface AssignmentRequest {
  child_id: string;
  job_id: string;
  name: string | null;
  prompt: string;
  /** Null for a subagent that exists. */
  birth: WithTexts<SpawnSpec> | null;
  /** Makes its copy and completes its birth. It is not called for a subagent that may not start. */
  prepare?(): Promise<WithTexts<SpawnSpec>>;
}

function birthFrom({ name, config, ...birth }: WithTexts<SpawnSpec>, put: PutText): SpawnSpec {
  return {
    ...birth,
    name: name === null ? null : put(name),
    ...(config !== undefined && { config: put(config) }),
  };
}

function inputFrom(task: AssignmentRequest, running: number, put: PutText): Omit<InputOf<"assign">, "now"> {
  const { child_id, job_id, name, prompt, birth } = task;
  return {
    type: "assign",
    child_id,
    job_id,
    prompt: put(prompt),
    label: put(JSON.stringify({ ...(name !== null && { name }), id: child_id })),
    birth: birth && birthFrom(birth, put),
    running,
  };
}

/** Resolves once the subagent's session is open, and throws if it is refused. */
export async function submitAssignment(
  { loop, config, settings }: ParentSession,
  supervisor: Supervisor,
  task: AssignmentRequest,
): Promise<void> {
  const { slots } = supervisor;
  const running = slots.size;
  const verdictNow = () => spawnVerdict(subagentLimitsOf(config), spawnFactsOf(loop.state, running));
  const verdict = verdictNow();
  const isAdmitted = verdict === "admitted";
  // The seat is taken before the copy is made, so that spawns anywhere in the tree cannot pass the limit together.
  if (isAdmitted) slots.add(task.job_id);
  try {
    const birth = isAdmitted && task.prepare ? await task.prepare() : task.birth;
    const events = await loop.submit((_put, _reuse, putAsWritten) => {
      // What was not prepared must not start, though a place has come free since.
      if (!isAdmitted && verdictNow() === "admitted") return null;
      return inputFrom({ ...task, birth }, running, putAsWritten);
    });
    const cause = events.find((event) => event.type === "child.refused")?.data.cause ?? verdict;
    if (cause !== "admitted") throw new Error(spawnRefusalText(cause, settings.children));
  } finally {
    if (!(task.job_id in loop.state.jobs)) slots.delete(task.job_id);
  }
  await (await supervisor.assignmentOf(task.job_id))?.opened();
}
