// What the model is told when a policy refuses a call.
import type { PassStatus } from "../../../model/policies/passed.ts";
import { REASONS } from "../../../model/policies/reasons.ts";
import type { JudgementData } from "../../../model/session/schema/policies.ts";
import type { WithTexts } from "../../core/texts.ts";

type Judgement = WithTexts<JudgementData>;
type Condition = Judgement["conditions"][number];

const WHY_NOT_PASSED: Record<Exclude<PassStatus, "passed">, string> = {
  never_ran: "it has not run. Run it in a call of its own, and try again if it succeeds",
  running: "it is still running. Wait for it, and try again if it succeeds",
  failed: "its latest run did not succeed. Fix the cause and run it again",
  running_uncertain: "files may have changed since it started. Run it again",
  uncertain: "files may have changed since it started. Run it again",
  files_changed: "files have changed since it started. Run it again",
};

function obstacleIn({ condition, holds, needed, count = 0, of, status, uncounted }: Condition): string[] {
  if (holds === (needed ? "yes" : "no")) return [];
  if (status !== undefined && status !== "passed") {
    const ignored =
      uncounted === undefined ? [] : [`An earlier command did not count: ${REASONS[uncounted]}`];
    return [`It needs ${condition}, and ${WHY_NOT_PASSED[status]}.`, ...ignored];
  }
  if (needed) return [`It needs ${condition}, which ${holds === "no" ? "does" : "may"} not hold yet.`];
  if (of === undefined)
    return [`It applies while ${condition} holds, as it ${holds === "yes" ? "does" : "may"} now.`];
  if (count < of)
    return [
      `It applies once ${condition} holds, which this command may itself bring about (${count} so far).`,
    ];
  return [
    `It applies because ${condition} ${holds === "yes" ? "holds" : "may hold"}, and nothing undoes that.`,
  ];
}

function reasonsIn({ law, says, verdict, matches, conditions }: Judgement): string {
  const doubts = matches.flatMap(({ match, cannot_tell }) =>
    cannot_tell === undefined
      ? []
      : [`The engine cannot tell whether this is ${match}: ${REASONS[cannot_tell]}`],
  );
  const isSure = doubts.length < matches.length;
  const asks = "needs a person's approval for this, and only a call that you make yourself can ask for it";
  const does = verdict === "ask" ? asks : "refuses this";
  const headline = `the user's policy ${law} (${JSON.stringify(says)}) ${does}.`;
  return [headline, ...(isSure ? [] : doubts.slice(0, 1)), ...conditions.flatMap(obstacleIn)].join(" ");
}

/** Continues a sentence such as "Nothing was run: ". */
export function policyRefusalText(judgements: readonly Judgement[]): string {
  const reasons = judgements.map(reasonsIn).join(" Also, ");
  return `${reasons} Do not work around a policy; if you cannot meet it, say what you could not do.`;
}
