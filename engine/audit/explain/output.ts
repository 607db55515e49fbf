// What became of the output of a call or a job.
import { bound_notice_exact, bound_window_exact } from "../../../laws/window.ts";
import type { WorkResult } from "../../../model/session/facts.ts";
import { limitsOf } from "../../../model/session/lookup.ts";
import type { OpenCall, OpenJob } from "../../../model/session/state.ts";
import type { Account, Fact } from "./account.ts";
import { many } from "./amounts.ts";
import type { Moment } from "./moments.ts";

/** `work` is whose limits applied, if the state still holds it. */
export function withOutput(
  account: Account,
  { state }: Moment,
  { output, notice }: WorkResult,
  work: OpenCall | OpenJob | undefined,
): Account {
  const produced = many(output.produced_bytes, "byte");
  if (notice === undefined)
    return { ...account, state: [...account.state, ["Output", `${produced}, none cut`]] };

  const limits = state.config && work && limitsOf(state.config, work);
  const facts: (Fact | false)[] = [
    ["Output", `${produced} in ${many(notice.produced_lines, "line")}`],
    !!limits && ["Its cap (truncation)", `${many(limits.bytes, "byte")} and ${many(limits.lines, "line")}`],
    output.artifact !== undefined && ["Saved in", output.artifact],
  ];
  const kept = `${notice.kept === "tail" ? "last" : "first"} ${many(output.kept_bytes, "byte")}`;
  const cut = `The output is over its cap, so model/window.ts keeps the ${kept}, with a notice that ${many(output.dropped_bytes, "byte")} did not fit.`;
  return {
    ...account,
    title: `${account.title}, output cut`,
    state: [...account.state, ...facts],
    outcome: `${account.outcome} ${cut}`,
    laws: { ...account.laws, bound_window_exact, bound_notice_exact },
  };
}
