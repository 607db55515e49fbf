// Snapshots of the directory, and runs of the project's tests.
import type { Event } from "../../../model/session/schema/events.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import { changeOf } from "../../../model/workspace/changes.ts";
import { afterSuite, afterVerification, findingOf, judgeSuite } from "../../../model/workspace/verify.ts";
import { same } from "../../law.ts";
import { mayWrite } from "../policy.ts";
import { awaitsVerdictOnFiles, settingsOf, startsRun, toolOf } from "../reading.ts";
import { eventOf, flag, has, leaves, shows, slotAfter, testsFinalFiles } from "./facts.ts";
import { routeLaw } from "./form.ts";

/** Anyone may have changed the files between two runs. */
function mayHaveWritten(event: Event, before: SessionState): boolean {
  if (event.type !== "tool.started") return event.type === "job.ended" || startsRun(event);
  const call = before.calls[event.data.tool_call.id];
  const tool = call && toolOf(before, call.name);
  return tool !== undefined && call !== undefined && mayWrite(tool, call.intent);
}

export const snapshot_is_taken_only_when_needed = routeLaw({
  says: "a snapshot is compared with the turn's first and reports each change, and another is taken only if something may have written since, or if a policy asks whether anything has",
  on: {
    "turn.started": (event, { before }) => !slotAfter(event, before, "tree"),
    "tree.reading"({ data, next }, { before, config }) {
      const { tree } = before;
      const isForAnswer = !next.ending && before.phase !== "stopping" && before.phase !== "running_tools";
      return (
        (awaitsVerdictOnFiles(before) ||
          (tree ? tree.dirty && before.phase !== "running_tools" : config.readsTree === true)) &&
        shows(data, {
          against: tree?.first ?? null,
          stops_processes: flag(isForAnswer && testsFinalFiles(before)),
        }) &&
        same(next.tree, tree ? { ...tree, dirty: false } : undefined)
      );
    },
    "tree.read"({ data, next }, { before, input }) {
      if (input.type !== "tree") return false;
      const { digest, partial } = input.reading;
      const changes = input.differences.map((difference) => changeOf(difference, partial));
      const tree = {
        first: before.tree?.first ?? digest,
        latest: digest,
        dirty: before.tree?.dirty === true,
      };
      return shows(data, { ...input.reading, changes }) && same(next.tree, tree);
    },
  },
  otherwise(event, { before }) {
    const { tree } = before;
    if (!tree || tree.dirty || !mayHaveWritten(event, before)) return leaves(event, before, "tree");
    return same(event.next.tree, { ...tree, dirty: true });
  },
});

export const tests_run_first_and_after_each_change = routeLaw({
  says: "under verification the tests run before the first request, and run again before an answer exactly if the files may have changed",
  on: {
    "output.message.started": (_, { before, config }) => !config.verify || Boolean(before.verifying),
    "verify.started"({ data, next }, { before, config }) {
      const { verifying } = before;
      const isFinal = verifying && testsFinalFiles(before);
      return (
        config.verify !== undefined &&
        (!verifying || (verifying.stale && !before.tree?.dirty)) &&
        shows(data, {
          stage: verifying ? "after" : "before",
          roster: verifying?.roster,
          stops_processes: flag(isFinal),
        }) &&
        same(next.verifying, isFinal ? { ...verifying, stale: false } : undefined)
      );
    },
    "tree.read"(event, { before }) {
      const { tree, verifying } = before;
      // A repair may lie where no snapshot looks, as an installed package does.
      const isRepair = verifying?.told && verifying.report.verdict !== "lost_tests";
      const differs = tree && (event.data.partial || event.data.digest !== tree.latest || isRepair);
      return same(event.next.verifying, verifying && differs ? { ...verifying, stale: true } : undefined);
    },
    "turn.completed": (event, { before, config }) =>
      !(config.verify && before.verifying?.stale) && !slotAfter(event, before, "verifying"),
    "verify.completed": () => true,
    "input.findings": () => true,
    "session.configured": () => true,
  },
  otherwise(event, { before }) {
    const { verifying } = before;
    if (verifying && startsRun(event))
      return same(event.next.verifying, { ...verifying, stale: true, repairs: 0 });
    if (!verifying || !testsFinalFiles(before) || !mayHaveWritten(event, before))
      return leaves(event, before, "verifying");
    return same(slotAfter(event, before, "verifying"), { ...verifying, stale: true });
  },
});

export const tests_are_judged_against_their_first_run = routeLaw({
  says: "a run of the tests is compared with the first, and one that a signal or its time limit ended proves nothing",
  after: {
    suite(record) {
      const { before, input } = record;
      const { verifying } = before;
      const event = eventOf(record, "verify.completed");
      if (before.phase === "stopping") return event === undefined;
      const findings = input.groups
        .map(({ count, names, ...tests }) => ({
          kind: findingOf(verifying ? tests.before : tests.after, tests.after),
          count,
          names,
        }))
        .filter((finding) => finding.kind !== null);
      const code = input.run.exit_code;
      const verdict = judgeSuite({
        ended: code !== null && (code < 129 || code > 192),
        exitedZero: code === 0,
        named: input.run.tests,
        findings: findings.flatMap(({ kind }) => kind ?? []),
      });
      const jobHasEnded = Object.values(before.mail).some(({ kind }) => kind === "job");
      return (
        shows(event?.data, { ...input.run, stage: verifying ? "after" : "before", findings, verdict }) &&
        shows(event?.next.verifying, {
          roster: verifying ? verifying.roster : input.roster,
          stale: testsFinalFiles(before) && (verifying ? verifying.stale : jobHasEnded),
          told: false,
          repairs: verifying ? verifying.repairs : 0,
        })
      );
    },
  },
});

export function verdictOnTests(state: SessionState): "accept" | "repair" | "fail" {
  const { verify } = settingsOf(state);
  if (!state.verifying || verify === undefined) return "accept";
  const { report, repairs, told } = state.verifying;
  if (verify.allowRed === undefined) return afterSuite(report.verdict, repairs, told);
  return afterVerification(report.verdict, repairs, verify.allowRed);
}

export const failing_tests_go_back_to_the_model = routeLaw({
  says: "an answer that the tests reject is sent back with their findings, a bounded number of times, and no other is",
  on: {
    "turn.completed": (_, { before }) => verdictOnTests(before) === "accept",
    "input.findings"({ data, next }, { before, config, record }) {
      const { verifying } = before;
      if (!verifying || verifying.stale || verdictOnTests(before) !== "repair") return false;
      const repairs = verifying.repairs + 1;
      return (
        shows(data, { ...verifying.report, repair: repairs, allow_red: config.verify?.allowRed }) &&
        same(next.verifying, { ...verifying, repairs, told: true }) &&
        !has(record, "turn.completed")
      );
    },
  },
});
