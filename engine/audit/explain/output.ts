// What became of the output of a call or a job.

import { bound_notice_exact, bound_window_exact } from "../../../laws/output/window.ts";
import {
  frames_are_refused_in_order,
  line_is_a_fault_only_if_unanswerable,
} from "../../../laws/python/frames.ts";
import { limitsOf } from "../../../model/session/lookup.ts";
import type { WorkResult } from "../../../model/session/schema/facts.ts";
import type { OpenCall, OpenJob } from "../../../model/session/schema/state.ts";
import { many } from "./amounts.ts";
import type { EventContext } from "./event-context.ts";
import type { ExplanationParts, StateFact } from "./explainer.ts";

function withFrames(account: ExplanationParts, result: WorkResult): ExplanationParts {
  const { refused_frames: refused = [], refused_frames_count: count, protocol_fault: fault } = result;
  if (count === undefined && fault === undefined) return account;
  const facts: (StateFact | false)[] = [
    count !== undefined && [
      "Requests that the kernel's gate refused",
      `${count} (${[...new Set(refused)].join(", ")})`,
    ],
    fault !== undefined && ["The line that ended the kernel", fault],
  ];
  const laws = {
    ...(count && { frames_are_refused_in_order }),
    ...(fault && { line_is_a_fault_only_if_unanswerable }),
  };
  return { ...account, state: [...account.state, ...facts], laws: { ...account.laws, ...laws } };
}

/** `work` is whose limits applied, if the state still holds it. */
export function withOutput(
  account: ExplanationParts,
  context: EventContext,
  result: WorkResult,
  work: OpenCall | OpenJob | undefined,
): ExplanationParts {
  return withFrames(withWindow(account, context, result, work), result);
}

function withWindow(
  account: ExplanationParts,
  { state }: EventContext,
  { output, notice }: WorkResult,
  work: OpenCall | OpenJob | undefined,
): ExplanationParts {
  const produced = many(output.produced_bytes, "byte");
  if (notice === undefined)
    return { ...account, state: [...account.state, ["Output", `${produced}, none cut`]] };

  const limits = state.config && work && limitsOf(state.config, work);
  const facts: (StateFact | false)[] = [
    ["Output", `${produced} in ${many(notice.produced_lines, "line")}`],
    !!limits && ["Its cap (truncation)", `${many(limits.bytes, "byte")} and ${many(limits.lines, "line")}`],
    output.artifact !== undefined && ["Saved in", output.artifact],
  ];
  const kept = `${notice.kept === "tail" ? "last" : "first"} ${many(output.kept_bytes, "byte")}`;
  const cut = `The output is over its cap, so model/output/window.ts keeps the ${kept}, with a notice that ${many(output.dropped_bytes, "byte")} did not fit.`;
  return {
    ...account,
    title: `${account.title}, output cut`,
    state: [...account.state, ...facts],
    outcome: `${account.outcome} ${cut}`,
    laws: { ...account.laws, bound_window_exact, bound_notice_exact },
  };
}
