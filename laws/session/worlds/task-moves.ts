// What the engine's own tasks can report: the context's size, a summary, the tree and the tests.
import { NO_USAGE } from "../../../model/common/usage.ts";
import type { Outline, Round } from "../../../model/limits/compaction.ts";
import { configOf } from "../../../model/session/lookup.ts";
import type { InputOf } from "../../../model/session/schema/inputs.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import type { InternalTask } from "../../../model/session/schema/tasks.ts";
import type { FailureKind } from "../../../model/turn/retry.ts";
import type { Difference } from "../../../model/workspace/changes.ts";
import type { TestState } from "../../../model/workspace/verify.ts";
import { BILL, WINDOW } from "./configs.ts";
import { refusedTokens } from "./provider-moves.ts";
import { type MoveKind, TEXT, type Untimed } from "./state.ts";

function task(
  says: string,
  kind: InternalTask["kind"],
  reportIn: (session: SessionState) => Untimed | null,
): MoveKind {
  return {
    says,
    choices({ session }) {
      const report = session.errand?.kind === kind ? reportIn(session) : null;
      return report === null ? [] : [report];
    },
  };
}

function round(full: number, masked: number): Round {
  return { messages: 2, outputs: 1, full, masked };
}

function outline(says: string, parts: Partial<Outline>): MoveKind {
  const small = { fixed: 500, digest: 0, newest: round(100, 50), older: [] };
  return task(says, "measure", () => ({ type: "outline", outline: { ...small, ...parts }, density: 250 }));
}

function summaryOf(outcome: InputOf<"summary">["outcome"]): Omit<InputOf<"summary">, "now"> {
  return { type: "summary", outcome, usage: NO_USAGE };
}

const REQUEST = { sha256: TEXT.$text, bytes: 1, renderer: 1 };

/** The transcript has two chunks. */
function written(says: string, readTo: number): MoveKind {
  return task(says, "summary", ({ compacting }) =>
    compacting?.summarizing.offset === readTo
      ? null
      : { ...summaryOf({ kind: "written", text: TEXT, readTo, length: 2 }), bill: BILL, request: REQUEST },
  );
}

function unwritten(says: string, kind: FailureKind, retryAfterMs: number | null = null): MoveKind {
  return task(says, "summary", (session) => ({
    ...summaryOf({ kind: "failed", failure: { kind, retryAfterMs, silentMs: 0 }, error: TEXT }),
    contextTokens: refusedTokens(session, configOf(session).compaction?.summarizer ?? undefined),
  }));
}

const EDITED: Difference = {
  before: "present",
  after: "present",
  sameShape: true,
  content: "different",
  clock: "written",
};
const OTHER_DIGEST = "1".repeat(64);

/** The tree has two versions, and a change goes from one to the other. */
function tree(says: string, { changed = false, partial = false }): MoveKind {
  return task(says, "tree", ({ tree }) => {
    if (changed && !tree) return null;
    const latest = tree?.latest ?? TEXT.$text;
    const other = latest === TEXT.$text ? OTHER_DIGEST : TEXT.$text;
    const reading = { digest: changed ? other : latest, files: 1, partial };
    return { type: "tree", reading, paths: TEXT, differences: changed ? [EDITED] : [] };
  });
}

function suite(says: string, exit_code: number | null, before: TestState, after: TestState): MoveKind {
  const run = { command: TEXT, exit_code, timed_out: exit_code === null, tests: 1, output_end: TEXT };
  const groups = [{ before, after, count: 1, names: TEXT }];
  return task(says, "verify", ({ verifying }) => ({
    type: "suite",
    run,
    groups,
    ...(!verifying && { roster: TEXT }),
  }));
}

export const TASK_MOVES = {
  context_fits: outline("The context is measured, and fits", {}),
  context_just_fits: outline("The context is measured, and reaches the trigger exactly", {
    fixed: 0.8 * WINDOW - 100,
  }),
  context_bulky: outline("The context is measured, and has a bulky old output", {
    older: [round(WINDOW, 50)],
  }),
  context_long: outline("The context is measured, and is too long to mask", {
    older: [round(100, 50), round(WINDOW, WINDOW)],
  }),
  huge_prompt: outline("The context is measured, and the prompt alone is too long", { fixed: WINDOW }),
  huge_batch: outline("The context is measured, and the newest round alone is too long", {
    newest: round(WINDOW, WINDOW),
  }),
  summary_whole: written("The summary is written", 2),
  summary_part: written("Half of the summary is written", 1),
  summary_blank: task("The summary comes back empty", "summary", () => summaryOf({ kind: "blank" })),
  summary_fails: unwritten("The summariser has a server error", "server"),
  summary_is_put_off: unwritten("The summariser asks for a wait", "rate_limit", 5000),
  summary_overflows: unwritten("The summariser refuses its chunk as too long", "overflow"),
  tree_same: tree("The tree is read, and is unchanged", {}),
  tree_changed: tree("The tree is read, and has changed", { changed: true }),
  tree_partial: tree("The tree is read only in part", { partial: true }),
  processes_stop: {
    says: "The engine asks the background processes to stop",
    choices: ({ session: { errand } }) =>
      (errand?.kind === "tree" || errand?.kind === "verify") && !errand.timer
        ? [{ type: "stop_processes" }]
        : [],
  },
  processes_end: {
    says: "The background processes have ended",
    choices({ session: { errand } }) {
      const phase = errand?.timer?.phase;
      const choices = errand?.kind === "verify" ? [true, false] : [false];
      return phase === "stopping_processes" || phase === "off"
        ? choices.map((testsFollow) => ({ type: "processes_stopped", testsFollow }))
        : [];
    },
  },
  tests_pass: suite("The tests pass", 0, "green", "green"),
  tests_stay_red: suite("A test that was red stays red", 1, "red", "red"),
  tests_regress: suite("A test that was green is red", 1, "green", "red"),
  test_vanishes: suite("A test has vanished", 0, "green", "absent"),
  tests_hang: suite("The tests reach their time limit", null, "green", "absent"),
  tests_are_killed: suite("The tests die of a signal", 137, "green", "absent"),
  tests_exit_oddly: {
    says: "The tests exit with a code at the edge of those that signals give",
    choices: (state, world) =>
      [128, 129, 192, 193].flatMap((code) => suite("", code, "green", "red").choices(state, world)),
  },
} satisfies Record<string, MoveKind>;
