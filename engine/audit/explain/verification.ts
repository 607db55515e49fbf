// The project's own tests, and what their verdict does to an answer.
import {
  answer_needs_passing_tests,
  findings_are_told_apart,
  repairs_are_bounded,
  rules_3_answer_needs_no_worse_tests,
  tests_get_an_eighth_of_the_time,
} from "../../../laws/workspace/verify.ts";
import { verifiesFinalTree } from "../../../model/session/routes/final-tree.ts";
import type { SuiteReport } from "../../../model/session/schema/verify.ts";
import { MAX_REPAIRS, type SuiteVerdict } from "../../../model/workspace/verify.ts";
import {
  abridgeNames,
  describeTestExit,
  FINDINGS,
  findingsByKind,
  VERDICTS,
} from "../../views/transcript/test-run-text.ts";
import { exactTime, grouped } from "./amounts.ts";
import type { EventContext } from "./event-context.ts";
import {
  type CitedLaws,
  type Explainers,
  type ExplanationTone,
  excerpt,
  listIn,
  type StateFact,
  timeSetting,
} from "./explainer.ts";

const NAMES_SHOWN = 10;

const GROUNDS: Record<SuiteVerdict, [tone: ExplanationTone, grounds: string]> = {
  passes: ["good", "The command succeeded, and no test is red or gone. An answer can stand."],
  red_already: [
    "warning",
    "Every failing test failed before the work too. An answer can stand only with verifyAllowRed.",
  ],
  lost_tests: ["warning", "Tests that ran before the work did not run now. No answer can stand."],
  fails: [
    "bad",
    "There is a failure that the run before the work does not account for. No answer can stand.",
  ],
  unreadable: [
    "bad",
    "The command did not end by itself, or failed without naming a test. No answer can stand.",
  ],
};

const RULES_3_GROUNDS: Partial<Record<SuiteVerdict, string>> = {
  red_already:
    "Every failing test failed before the work too. Under the rules of this record, an answer can stand.",
  lost_tests:
    "Tests that ran before the work did not run now. Under the rules of this record, the model is only asked about them.",
};

function acceptanceLaws({ state }: EventContext): CitedLaws {
  return verifiesFinalTree(state) ? { answer_needs_passing_tests } : { rules_3_answer_needs_no_worse_tests };
}

function suiteFacts(context: EventContext, report: SuiteReport): StateFact[] {
  const findings = report.findings.map((group) => ({ ...group, names: listIn(context, group.names) }));
  return [
    ["Command", excerpt(context, report.command)],
    ["How it ended", describeTestExit(report)],
    ...findingsByKind(report.verdict, findings).map(({ kind, count, names }): StateFact => {
      const shown = abridgeNames(names, count, NAMES_SHOWN).join("; ");
      return [`Tests ${FINDINGS[kind]}`, shown === "" ? grouped(count) : `${grouped(count)} (${shown})`];
    }),
    ...(report.log === undefined ? [] : [["The whole output", report.log] as const]),
  ];
}

/** For the end of a turn, which may come records after the tests ran. */
export function latestVerdict({ state }: EventContext): StateFact | false {
  return !!state.verifying && ["The tests' latest verdict", VERDICTS[state.verifying.report.verdict]];
}

export const VERIFY_EXPLAINERS: Explainers<`verify.${"started" | "completed"}` | "input.findings"> = {
  "verify.started": (context) => {
    const { stage, limit_ms } = context.event.data;
    const why =
      stage === "before"
        ? "The tests have not run yet, so they run before the model is asked, to show what is red already."
        : "The model has answered, and the files may have changed since the tests last ran, so they run again.";
    return {
      title: `Running the tests, ${stage} the work`,
      tone: "quiet",
      state: [
        ["Time limit of the tests (verifyTimeoutMs)", exactTime(context.state.config?.verify?.limitMs ?? 0)],
        timeSetting(context, "timeoutMs"),
      ],
      outcome: `${why} They get ${exactTime(limit_ms)}, which is never more than an eighth of the run's time limit.`,
      laws: { tests_get_an_eighth_of_the_time, ...acceptanceLaws(context) },
    };
  },

  "verify.completed": (context) => {
    const { data } = context.event;
    const [tone, today] = GROUNDS[data.verdict];
    const grounds = verifiesFinalTree(context.state) ? today : (RULES_3_GROUNDS[data.verdict] ?? today);
    const isFirst = data.stage === "before";
    const said = isFirst && data.verdict === "red_already" ? "some tests are red" : VERDICTS[data.verdict];
    return {
      title: `${isFirst ? "Before" : "After"} the work, ${said}`,
      tone,
      state: [
        ...suiteFacts(context, data),
        ["It took", `${exactTime(data.duration_ms)} of at most ${exactTime(data.limit_ms)}`],
      ],
      outcome: isFirst
        ? "Later runs of the tests are compared with this one, test by test. If nothing runs that can write, its verdict is the last."
        : grounds,
      laws: { findings_are_told_apart, ...acceptanceLaws(context) },
    };
  },

  "input.findings": (context) => {
    const { data } = context.event;
    const task = data.verdict === "lost_tests" ? "to restore the tests" : "to repair the work";
    return {
      title: `Answer sent back: ${VERDICTS[data.verdict]}`,
      tone: "warning",
      state: [...suiteFacts(context, data), ["Repair round", `${data.repair} of at most ${MAX_REPAIRS}`]],
      outcome: `A repair round is left, so the model gets the findings and the end of the output, ${task}.`,
      laws: { ...acceptanceLaws(context), repairs_are_bounded },
    };
  },
};
