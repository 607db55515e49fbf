// What the model is told when a policy refuses a call.
import type { PassStatus } from "../../../model/policies/passed.ts";
import { REASONS } from "../../../model/policies/reasons.ts";
import type { WriteStep } from "../../../model/policies/written.ts";
import type { JudgementData } from "../../../model/session/schema/policies.ts";
import { parseJson } from "../../base/parse-json.ts";
import { clip, oneLine } from "../../base/text.ts";
import type { CommittedEventOf } from "../../core/record.ts";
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
  if (needed && status === "passed")
    return [`It needs ${condition}, and this command may change files first. Run its last step on its own.`];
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

const NO_WAY_ROUND = "Do not work around a policy; if you cannot meet it, say what you could not do.";

const allReasons = (judgements: readonly Judgement[]): string => judgements.map(reasonsIn).join(" Also, ");

/** Continues a sentence such as "Nothing was run: ". */
export function policyRefusalText(judgements: readonly Judgement[]): string {
  return `${allReasons(judgements)} ${NO_WAY_ROUND}`;
}

/** The arguments of a program, which the journal holds as JSON, on one line. */
export function programText(argv: string): string {
  const words = parseJson(argv);
  return clip(oneLine(Array.isArray(words) ? words.join(" ") : argv), 200);
}

/** What a shim prints after its program's name. */
export function programRefusalText({
  verdict,
  policies,
  argv,
}: CommittedEventOf<"program.judged">["data"]): string {
  const reasons = policyRefusalText(policies.filter((judgement) => judgement.verdict === verdict));
  const advice = ` Nobody can be asked in the middle of a command: run \`${programText(argv)}\` yourself, in a call of its own.`;
  return `not started: ${reasons}${verdict === "ask" ? advice : ""}`;
}

const PATHS_NAMED = 10;

function listOf(items: readonly string[]): string {
  const more = items.length > PATHS_NAMED ? [`${items.length - PATHS_NAMED} more`] : [];
  return [...items.slice(0, PATHS_NAMED).map((item) => clip(item, 300)), ...more].join(", ");
}

interface WritesReport {
  step: WriteStep;
  policies: readonly Judgement[];
  paths: readonly string[];
  failures: readonly { path: string; error: string }[];
  keptAt?: string | undefined;
}

export function deniedWritesText({ step, policies, paths, failures, keptAt }: WritesReport): string {
  const named = listOf(paths.map((path) => JSON.stringify(path)));
  const problems = listOf(failures.map(({ path, error }) => `${JSON.stringify(path)} (${error})`));
  const done = failures.length > 0 ? `That was put back, except ${problems}.` : "That was put back.";
  return [
    `${paths.length === 1 ? "A file was" : "Files were"} changed (${named}), and ${allReasons(policies)}`,
    step === "fail"
      ? "Other work was running too, so the writer is uncertain and nothing was put back. Say so in your answer."
      : `${done} All other effects stay.`,
    keptAt && `What was written is kept for the user in ${keptAt}.`,
    step === "put_back" &&
      policies[0]?.verdict === "ask" &&
      "To have a person asked, make the change with a file tool.",
    NO_WAY_ROUND,
  ]
    .filter(Boolean)
    .join(" ");
}
