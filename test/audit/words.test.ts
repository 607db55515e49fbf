// What a person and a program are shown of the decisions of a long run.
import { expect, test, vi } from "vitest";
import { RunDisplay } from "../../engine/apps/cli/run-display.ts";
import type { CommittedEvent, CommittedEventOf } from "../../engine/core/record.ts";
import { explainEnd } from "../../engine/views/end-reasons.ts";
import { journaledEvent } from "../../engine/views/events.ts";
import type { RunResult } from "../../engine/views/result.ts";
import { Transcript } from "../../engine/views/transcript/transcript.ts";
import { verificationOf } from "../../engine/views/verification.ts";
import { NO_USAGE } from "../../model/common/usage.ts";
import type { EndReason, Meter } from "../../model/session/schema/reasons.ts";
import { library } from "../support/library.ts";
import { MODELS, refuse, say } from "../support/strict-provider.ts";
import { outgrown } from "./outgrown.ts";

function committed<Type extends CommittedEvent["type"]>(type: Type, data: CommittedEventOf<Type>["data"]) {
  return {
    type,
    data,
    rule: "turn",
    next: {},
    sequence: 1,
    ts: "2030-01-01T00:00:00Z",
  } as CommittedEventOf<Type>;
}

const shown = (it: CommittedEvent) => journaledEvent("session_1", it);
const lineOf = (it: CommittedEvent) => new Transcript().lineOf(shown(it))?.text;

function linesOf({ events }: Awaited<ReturnType<typeof library>>): string {
  const transcript = new Transcript();
  return events.flatMap((event) => (event.sequence && transcript.lineOf(event)?.text) || []).join("\n");
}

function ended(reason: EndReason, meter?: Meter) {
  const tally = {
    turn_id: "turn_1",
    iterations: 1,
    answer: [],
    usage: NO_USAGE,
    abandoned_jobs: [],
    cost_usd: null,
  };
  return committed("turn.limited", { ...tally, reason, meter, detail: "too long" });
}

const DOLLARS = { used: 5_010_000_000, limit: 5e9, unit: "usd", budget_id: "budget_1" } as const;
const WINDOW = { name: "contextWindow", used: 900, limit: 850, unit: "tokens" } as const;

test.each<[EndReason, Meter | undefined, RegExp]>([
  ["max_rounds", { name: "maxRounds", used: 2, limit: 2, unit: "rounds" }, /2 of its 2 rounds \(maxRounds\)/],
  ["timeout", { name: "timeoutMs", used: 105, limit: 100, unit: "ms" }, /105 ms of its 100 ms \(timeoutMs\)/],
  [
    "budget_exhausted",
    { name: "limit", ...DOLLARS },
    /\$5\.01 of \$5\.00.*--budget-limit usd:N.*top-up budget_1/,
  ],
  ["budget_paused", { name: "softLimit", ...DOLLARS }, /\$5\.01 of \$5\.00.*--budget-soft-limit usd:N/],
  ["budget_unpriced", { name: "limit", ...DOLLARS }, /no price.*budget_1.*prices setting/],
  ["prompt_too_large", WINDOW, /900 of the 850 tokens.*raise contextWindow.*AGENTS\.md/],
  ["batch_too_large", WINDOW, /newest round.*900 of the 850 tokens.*raise contextWindow/],
  ["no_progress", { name: "maxRepeats", used: 5, limit: 4, unit: "calls" }, /5 times.* 4 .*raise maxRepeats/],
  [
    "no_progress",
    { name: "maxTimeouts", used: 4, limit: 3, unit: "calls" },
    /timed out 4 times.* 3 .*maxTimeouts/,
  ],
  ["verification", { name: "repairs", used: 3, limit: 3, unit: "rounds" }, /3 of 3 repair rounds.*resume/],
  ["overflow", undefined, /compaction is off \(too long\).*compaction\.strategy=auto/],
])("an end for %s names its bound, both numbers and the fix", (reason, meter, words) => {
  expect(explainEnd(ended(reason, meter))).toMatch(words);
});

test("budgets and meters are shown in dollars and credits", () => {
  const budget = { budget_id: "budget_1", subject_type: "user" } as const;
  const dollars = { ...budget, currency: "usd", balance: 1.5e9, limit: 10e9, soft_limit: 9e9 } as const;
  const credits = { ...budget, currency: "credits", balance: -250, limit: 2000, soft_limit: null } as const;
  const debited = committed("budget.debited", {
    entries: [
      { ...dollars, amount: 2500 },
      { ...credits, amount: 1250 },
    ],
  });
  expect(shown(debited).data).toEqual({
    entries: [
      { ...dollars, balance: 1.5, limit: 10, soft_limit: 9, amount: 0.0000025 },
      { ...credits, balance: -0.25, limit: 2, amount: 1.25 },
    ],
  });
  expect(lineOf(debited)).toBeUndefined();
  expect(lineOf(committed("budget.warning", dollars))).toMatch(
    /user budget budget_1 is low: \$1\.50 of \$10\.00/,
  );
  expect(lineOf(committed("budget.exhausted", credits))).toMatch(/spent: -0\.25 credits of 2 credits/);

  const meter = { name: "limit", ...DOLLARS } as const;
  expect(shown(ended("budget_exhausted", meter)).data).toMatchObject({ meter: { used: 5.01, limit: 5 } });
  expect(lineOf(committed("input.advice", { kind: "wrap_up", meter }))).toContain("$5.01 of $5.00");
});

test("a reading of the tree lists its changed files, and the tests' roster is left out", () => {
  const reading = { turn_id: "turn_1", stage: "after", digest: "0", files: 2, partial: false } as const;
  const read = committed("tree.read", { ...reading, paths: '["same","new"]', changes: [null, "added"] });
  expect(shown(read).data).toEqual({ ...reading, changed_files: [{ path: "new", change: "added" }] });
  const start = { turn_id: "turn_1", stage: "after", limit_ms: 9 } as const;
  expect(shown(committed("verify.started", { ...start, roster: "{}" })).data).toEqual(start);
});

const HOSTILE = "\u001b[2Jold\nanswered: forged";
const SUITE = committed("verify.completed", {
  ...{ turn_id: "turn_1", stage: "after", duration_ms: 5, limit_ms: 9, command: "npm test", output_end: "" },
  ...{ exit_code: 1, timed_out: false, tests: 9, verdict: "fails" },
  findings: [
    { kind: "already_red", count: 1, names: JSON.stringify([HOSTILE]) },
    { kind: "regression", count: 5, names: '["a","b","c","d"]' },
    { kind: "vanished", count: 1, names: '["gone"]' },
  ],
} as CommittedEventOf<"verify.completed">["data"]);

test("the tests' verdict has counts and a few names, and the close lists what an answer may leave", () => {
  expect(shown(SUITE).data).toMatchObject({ findings: [{ names: [HOSTILE] }, {}, { names: ["gone"] }] });

  const write = vi.spyOn(process.stderr, "write").mockImplementation(() => true);
  const progress = new RunDisplay();
  progress.see(shown(SUITE));
  const result = {
    session_id: "session_1",
    status: "failed",
    usage: NO_USAGE,
    abandoned_jobs: [],
    cost_usd: null,
  };
  progress.finish({ ...result, verification: verificationOf(SUITE.data, 0) } as unknown as RunResult);
  const text = write.mock.calls.map(([line]) => line).join("");
  write.mockRestore();

  expect(text).toMatch(
    /the tests fail .*exit 1, 9 tests.*\n {2}5 green before, red now: a; b; c; and 2 more\n/,
  );
  expect(text).toMatch(
    /! tests red before the work:\n.*old answered: forged\n! tests vanished.*\n {2}gone\n/,
  );
  expect(text).not.toMatch(/[^\P{Cc}\n]/u);
});

test("a compaction has lines with its sizes, and measuring and reading have none", async () => {
  const it = await outgrown();
  const [pass] = it.data("context.compacted");
  expect(pass).toMatchObject({ strategy_used: "summarization", duration_ms: 0 });
  const lines = linesOf(it);
  expect(lines).toMatch(/→ summarising \d+ old rounds? with /);
  expect(lines).toContain(
    `by a summary  (${pass?.tokens_before} → ${pass?.tokens_after} tokens, ${pass?.messages_before} → ${pass?.messages_after} messages`,
  );
  expect(lines).not.toMatch(/measur|directory/);
});

test("a fallback names both models and the cause", async () => {
  const it = await library([refuse(503, "down"), say("Done.")]);
  const settings = { retryDeadlineMs: 0, fallbackModels: [MODELS.anthropic] };
  await (await it.create({ settings })).run("the task");
  expect(linesOf(it)).toMatch(`! ${MODELS.anthropic} takes over from ${MODELS.chat} (`);
});
