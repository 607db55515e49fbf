import { OutcomePair, outcomeDifference, RerunCall, runsAgain } from "../../model/audit/rerun.ts";
import { law } from "../law.ts";

export const rerun_stays_confined_unless_live = law({
  says: "unless a rerun is live, nothing runs again that could act outside the sandbox, and what is not at hand never does",
  forAll: { call: RerunCall },
  holds: ({ call }) =>
    !runsAgain(call) || call.tool === "confined" || (call.isLive && call.tool !== "unavailable"),
});

export const rerun_runs_what_it_may = law({
  says: "a call that was cut short never runs again, and any other does if it is confined, or is external in a live rerun",
  forAll: { call: RerunCall },
  holds: ({ call }) => {
    const mayRun = call.tool === "confined" || (call.isLive && call.tool === "external");
    return !mayRun || runsAgain(call) !== call.wasCut;
  },
});

export const rerun_reuses_no_approval = law({
  says: "a call that would ask is a finding, whatever the recording holds, and no other call is reported as one",
  forAll: { pair: OutcomePair },
  holds: ({ pair }) => (outcomeDifference(pair) === "approval") === (pair.rerun.status === "asks"),
});

export const rerun_misses_no_difference = law({
  says: "a call passes only if it is not newly refused and, where the recording has its result, has the same status and exit code, no other changes, and under --strict no other output",
  forAll: { pair: OutcomePair },
  holds: ({ pair }) => {
    const { recorded, rerun } = pair;
    if (outcomeDifference(pair) !== null) return true;
    if (recorded.status === "cut") return rerun.status !== "refused";
    return (
      recorded.status === rerun.status &&
      recorded.exitCode === rerun.exitCode &&
      pair.changes !== "different" &&
      !(pair.isStrict && pair.output === "different")
    );
  },
});

export const rerun_findings_are_true = law({
  says: "what a rerun says differs does differ, output counts only under --strict, and a call that was cut short differs only by being refused",
  forAll: { pair: OutcomePair },
  holds: ({ pair }) => {
    const { recorded, rerun } = pair;
    const difference = outcomeDifference(pair);
    if (difference === null || difference === "approval") return true;
    if (recorded.status === "cut") return difference === "status" && rerun.status === "refused";
    if (difference === "status") return recorded.status !== rerun.status;
    if (difference === "exit_code") return recorded.exitCode !== rerun.exitCode;
    if (difference === "changes") return pair.changes === "different";
    return pair.isStrict && pair.output === "different";
  },
});
