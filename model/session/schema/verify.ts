// Runs of the project's own tests, before the work and after it.
import * as z from "zod";
import { Count, Millis, PositiveCount } from "../../common/count.ts";
import { SuiteVerdict, TestFinding, TestState } from "../../workspace/verify.ts";
import { Stage } from "./changes.ts";
import { ofTurn, Sha256, TextRef } from "./facts.ts";
import { stopsProcesses } from "./tasks.ts";
import { slot, type Topic } from "./topic.ts";

/** `names` is a JSON list, cut short if there are many. */
const someTests = { count: Count, names: TextRef };
const StoredTestGroup = z.strictObject({ before: TestState, after: TestState, ...someTests });

const SuiteRun = z.strictObject({
  /** As it was run, which for "auto" is the runner that was found. */
  command: TextRef,
  /** Null if it did not end by itself. */
  exit_code: z.int().nullable(),
  timed_out: z.boolean(),
  /** How many tests its output named. */
  tests: Count,
  /** The end of what it printed, and the file that holds all of it. */
  output_end: TextRef,
  log: z.string().optional(),
});

export const SuiteReport = SuiteRun.extend({
  verdict: SuiteVerdict,
  findings: z.array(z.strictObject({ kind: TestFinding, ...someTests })),
  limit_ms: Millis,
});
export type SuiteReport = z.infer<typeof SuiteReport>;

const Verifying = z.strictObject({
  /** JSON: the state of each test before the work. */
  roster: TextRef,
  /** Of the latest run. */
  report: SuiteReport,
  /** Whether the files may have changed since, and whether the model has been given that report. */
  stale: z.boolean(),
  told: z.boolean(),
  repairs: Count,
});

export const VERIFY_TOPIC = {
  rules: {
    verify: [
      "workspace",
      "Compares the project's tests after the work with those before it, and accepts or rejects the answer.",
    ],
  },
  config: {
    /** `command` is a hash, since the rules only ask whether it has changed. */
    verify: z.strictObject({ command: Sha256, limitMs: Millis, allowRed: z.boolean().optional() }).optional(),
  },
  state: { verifying: slot(Verifying.nullable(), null) },
  inputs: {
    suite: { run: SuiteRun, groups: z.array(StoredTestGroup), roster: TextRef.optional() },
  },
  events: {
    "verify.started": {
      ...ofTurn,
      stage: Stage,
      limit_ms: Millis,
      roster: TextRef.optional(),
      ...stopsProcesses,
    },
    "verify.stopping": { ...ofTurn, limit_ms: Millis },
    "verify.killing": ofTurn,
    "verify.completed": { ...ofTurn, stage: Stage, duration_ms: Millis, ...SuiteReport.shape },
    "input.findings": { repair: PositiveCount, allow_red: z.boolean().optional(), ...SuiteReport.shape },
  },
} satisfies Topic;
