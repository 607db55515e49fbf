// Routes the project's tests through the verify rule: once before the work, and again if anything may have written.

import { afterSuite, afterVerification, findingOf, judgeSuite, MAX_REPAIRS } from "../../workspace/verify.ts";
import type { Decision } from "../decision.ts";
import type { InputOf } from "../schema/inputs.ts";
import type { SessionState } from "../schema/state.ts";
import type { SuiteReport } from "../schema/verify.ts";
import { verifiesFinalTree } from "./final-tree.ts";
import { taskLimitsOf } from "./task-timers.ts";
import { abandonTask, beginTask, finishTask, taskOf } from "./tasks.ts";
import { endEarly } from "./turn-end.ts";

/** Whether the tests have been started, because they have not run yet or have not seen the latest changes. */
export function runsTests(decision: Decision, when: "before_request" | "before_answer"): boolean {
  const { verify } = decision.config;
  const { verifying } = decision.state;
  if (verify === undefined || (verifying && !(verifying.stale && when === "before_answer"))) return false;
  const against = verifying
    ? ({ stage: "after", roster: verifying.roster } as const)
    : ({ stage: "before" } as const);
  const isFinal = verifying && verifiesFinalTree(decision.state);
  // The final run stops the background processes first, and its time starts once they have ended.
  const isTimedNow = decision.config.deadlines !== undefined && !isFinal;
  decision.emit({
    type: "verify.started",
    rule: "verify",
    data: {
      turn_id: decision.turnId,
      ...against,
      limit_ms: taskLimitsOf(decision.config).testsMs,
      ...(isFinal && { stops_processes: true }),
    },
    // Cleared as the run starts, so that a job which ends during it forces another run.
    next: {
      ...beginTask(decision, "verify", isTimedNow ? { phase: "testing", since: decision.now } : undefined),
      ...(isFinal && { verifying: { ...verifying, stale: false } }),
    },
  });
  return true;
}

/** A shell reports it as 128 and the signal's number. */
function isDeathBySignal(exitCode: number): boolean {
  return exitCode > 128 && exitCode <= 128 + 64;
}

function reportOf(decision: Decision, { run, groups }: InputOf<"suite">): SuiteReport {
  const findings = groups.flatMap(({ before, after, count, names }) => {
    // The first run is compared with itself.
    const kind = findingOf(decision.state.verifying ? before : after, after);
    return kind === null ? [] : [{ kind, count, names }];
  });
  const exit = {
    ended: run.exit_code !== null && !isDeathBySignal(run.exit_code),
    exitedZero: run.exit_code === 0,
  };
  const verdict = judgeSuite({ ...exit, named: run.tests, findings: findings.map(({ kind }) => kind) });
  return { ...run, verdict, findings, limit_ms: taskLimitsOf(decision.config).testsMs };
}

/** Whether something may have written while the tests ran. */
function mayHaveChangedDuringRun(state: SessionState): boolean {
  if (!verifiesFinalTree(state)) return false;
  return state.verifying?.stale ?? Object.values(state.mail).some(({ kind }) => kind === "job");
}

export function takeSuite(decision: Decision, input: InputOf<"suite">): void {
  const { since } = taskOf(decision, "verify");
  const { phase, verifying } = decision.state;
  if (phase === "stopping") {
    abandonTask(decision);
    return;
  }
  const roster = verifying?.roster ?? input.roster;
  if (roster === undefined) throw new Error("the first run of the tests brought no list of tests");
  const report = reportOf(decision, input);
  decision.emit({
    type: "verify.completed",
    rule: "verify",
    data: {
      turn_id: decision.turnId,
      stage: verifying ? "after" : "before",
      duration_ms: decision.now - since,
      ...report,
    },
    next: {
      verifying: {
        roster,
        report,
        stale: mayHaveChangedDuringRun(decision.state),
        told: false,
        repairs: verifying?.repairs ?? 0,
      },
      ...finishTask(decision),
    },
  });
}

/** Whether the answer is accepted. If not, the findings have been sent to the model, or the turn has failed. */
export function testsAccept(decision: Decision): boolean {
  const { verifying } = decision.state;
  if (!verifying || decision.config.verify === undefined) return true;
  const { report, repairs, told } = verifying;
  const { allowRed } = decision.config.verify;
  const verdict =
    allowRed === undefined
      ? afterSuite(report.verdict, repairs, told)
      : afterVerification(report.verdict, repairs, allowRed);
  if (verdict === "repair") {
    decision.emit({
      type: "input.findings",
      rule: "verify",
      data: { repair: repairs + 1, ...(allowRed !== undefined && { allow_red: allowRed }), ...report },
      next: {
        verifying: { ...verifying, repairs: repairs + 1, told: true },
        mail: { [decision.nextSequence]: { kind: "reminder" } },
      },
    });
  }
  if (verdict === "fail") {
    const meter = { name: "repairs", used: repairs, limit: MAX_REPAIRS, unit: "rounds" } as const;
    endEarly(decision, { rule: "verify", outcome: "failed", why: { reason: "verification", meter } });
  }
  return verdict === "accept";
}
