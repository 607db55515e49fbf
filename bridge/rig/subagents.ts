// Subagents that report what they are told to, when they are told to. No session of theirs exists.

import type { Clock } from "../../engine/base/clock.ts";
import { newId } from "../../engine/base/ids.ts";
import type { Observation } from "../../engine/core/observation.ts";
import type { PutText } from "../../engine/core/texts.ts";
import type { ToolContext } from "../../engine/core/tool.ts";
import type { SubagentRun } from "../../engine/features/subagents/supervisor.ts";
import { NO_USAGE } from "../../model/common/usage.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import type { SubagentEnd } from "../../model/session/schema/subagents.ts";
import { subagentJobs } from "../../model/session/subagent-lookup.ts";
import { hasFinished } from "../../model/subagents/child.ts";
import type { PathFacts } from "../../model/subagents/merge.ts";
import type { Action } from "./actions.ts";
import { functionGate, type Gate } from "./gate.ts";

/** What SubagentService would submit. A new subagent's id has the digits of its first job. */
export function observeSubagentAction(
  act: Extract<Action, { kind: "spawn" | "reassign" | "dismiss" }>,
  stateOf: () => SessionState,
): Observation {
  return (put) => {
    if (act.kind === "dismiss") return { type: "dismiss", child_id: act.child };
    const job_id = newId("job");
    const task = { job_id, prompt: put("Help."), label: put("{}"), running: subagentJobs(stateOf()).length };
    if (act.kind === "reassign") return { type: "assign", child_id: act.child, birth: null, ...task };
    const birth = { name: null, model: "compat/bridge", workspace: act.workspace };
    return { type: "assign", child_id: job_id.replace(/^job/, "session"), birth, ...task };
  };
}

/** A subagent that did not answer was cut off in mid-turn, so its status is its stop's, or else "failed". */
export function subagentEndOf(
  hasAnswered: boolean,
  facts: PathFacts[] | undefined,
  put: PutText,
): SubagentEnd {
  const paths = JSON.stringify(facts?.map((_, index) => `path${index + 1}`));
  const isKept = !hasFinished(hasAnswered ? "answered" : "cancelled", 0) && Boolean(facts?.length);
  return {
    standing: { turn: hasAnswered ? "answered" : "interrupted", unread: false },
    usage: { ...NO_USAGE, output_tokens: 1 },
    head: null,
    ...(isKept && { unfinished: { paths: put(paths), folder: "work" } }),
    ...(facts && !isKept && { handBack: { paths: put(paths), conflicts_folder: "conflicts", facts } }),
  };
}

export class ManualSubagentRun implements SubagentRun {
  /** Its output is its progress, and an exit its answer. */
  readonly gate: Gate;
  readonly #clock: Clock;
  readonly #onStop: () => void;
  #output: ToolContext["output"] = () => true;
  #progressAt: number;
  #hasAnswered = false;
  #changes: PathFacts[] | undefined;

  constructor(clock: Clock, onStop: () => void) {
    this.#clock = clock;
    this.#onStop = onStop;
    this.#progressAt = clock.monotonic();
    this.gate = functionGate({
      output: (chunk) => {
        this.#progressAt = clock.monotonic();
        return this.#output(chunk);
      },
    });
  }

  get quietMs(): number {
    return this.#clock.monotonic() - this.#progressAt;
  }

  willHandBack(changes: PathFacts[]): void {
    this.#changes = changes;
  }

  async opened(): Promise<void> {}

  async setAside(): Promise<void> {
    this.gate.throw();
  }

  async deliver(): Promise<boolean> {
    return false;
  }

  async run({ signal, output }: Pick<ToolContext, "signal" | "output">): Promise<null> {
    this.#output = output;
    signal.addEventListener("abort", this.#onStop);
    await this.gate.ended;
    this.#hasAnswered = true;
    return null;
  }

  endFacts(put: PutText): SubagentEnd {
    return subagentEndOf(this.#hasAnswered, this.#changes, put);
  }
}
