// The checker with its threads: on faulty rules, on a user's files, and past the worlds' bounds.
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import {
  compacting,
  configWith,
  DOLLAR_BUDGET,
  FALLBACK,
  fundsOf,
  GUARDS,
  LAYERS,
  MOUNTS,
  SUBAGENTS,
  TOKEN_BUDGET,
  verifying,
} from "../../laws/session/worlds/configs.ts";
import { awaitsReport, type World } from "../../laws/session/worlds/state.ts";
import { MOVES, type Move, openingOf, type Step, stepsFrom } from "../../laws/session/worlds/steps.ts";
import { isOpen } from "../../model/turn/turn.ts";
import { checkSessions } from "../../proofs/checker/index.ts";
import { project, ROOT, scratchFolder } from "../support/project.ts";
import { brokenBy } from "./forgery.ts";
import { dice } from "./scenes.ts";

const builtIn = (file: string, name: string) => ({ file: path.join(ROOT, `laws/session/${file}.ts`), name });

function changed(file: string, from: string, to: string): Map<string, string> {
  const text = fs.readFileSync(path.join(ROOT, "model/session", file), "utf8");
  expect(text).toContain(from);
  return new Map([[path.join(ROOT, "model/session", file), text.replace(from, to)]]);
}

test("a rule that never kills breaks liveness, and the search stops there", async () => {
  const { outcomes, firstFailure } = await checkSessions({
    root: ROOT,
    laws: [builtIn("calls", "call_settles_exactly_once"), builtIn("progress", "every_turn_stop_completes")],
    replaced: changed("clock.ts", "after(graceOf(state.stopping?.stop));", ""),
    stopsAtFirst: true,
  });
  expect(firstFailure).toBe(1);
  expect(outcomes.map(({ verdict }) => verdict)).toEqual(["unknown", "refuted"]);
  expect(outcomes[1].counterexample?.steps.map(({ input }) => input)).toContain("cancel");
});

test("a rule that does not count rounds gives a fair loop", async () => {
  const { outcomes } = await checkSessions({
    root: ROOT,
    laws: [builtIn("progress", "every_turn_ends")],
    worlds: ["unattended"],
    replaced: changed("routes/requests.ts", "rounds: state.rounds + 1", "rounds: state.rounds"),
  });
  expect(outcomes[0].counterexample?.loop?.map(({ input }) => input)).toContain("reply");
});

test("a rule that throws refutes every law, with the input", async () => {
  const { outcomes } = await checkSessions({
    root: ROOT,
    laws: [builtIn("turns", "mail_is_never_lost"), builtIn("progress", "every_call_ends")],
    worlds: ["calls"],
    replaced: changed("decide.ts", 'stopTurn(decision, "close");', 'throw new Error("no");'),
  });
  for (const { verdict, reason, counterexample } of outcomes)
    expect([verdict, reason, counterexample?.steps.at(-1)?.input]).toEqual([
      "refuted",
      "the rules throw: no",
      "close",
    ]);
});

test("coverage names the events, the pairs and the branches that the worlds miss", async () => {
  const { coverage } = await checkSessions({
    root: ROOT,
    laws: [builtIn("progress", "every_call_ends")],
    worlds: ["calls"],
    replaced: changed(
      "decide.ts",
      'stopTurn(decision, "close");',
      'if (decision.now < 0) return;\nstopTurn(decision, "close");',
    ),
    measuresCoverage: true,
  });
  const gaps = coverage?.reason?.split("\n") ?? [];
  expect(coverage?.verdict).toBe("refuted");
  expect(gaps).toContain("no world reaches the event child.spawned");
  expect(gaps).toContain("calls and fork meet in no world");
  expect(gaps.filter((gap) => gap.includes("decision.now < 0"))).toEqual([
    expect.stringContaining("is true"),
  ]);
  expect(gaps.filter((gap) => /event tool\.started|^calls and crash/.test(gap))).toEqual([]);
});

test("a law that hangs or exits has no verdict, and the others keep theirs", async () => {
  const file = path.join(fs.realpathSync(scratchFolder()), "mine.ts");
  fs.writeFileSync(
    file,
    `import { sessionLaw } from "lawful/laws";
    export const hangs = sessionLaw({ says: "", holds() { for (;;); } });
    export const exits = sessionLaw({ says: "", holds: () => process.exit(0) });
    export const group = { fine: sessionLaw({ says: "", holds: () => true }) };`,
  );
  const laws = ["hangs", "exits", "group.fine"].map((name) => ({ file, name }));
  const { outcomes } = await checkSessions({ root: ROOT, laws, worlds: ["failures"], hangMs: 6000 });
  expect(outcomes).toMatchObject([
    { verdict: "unknown", reason: "it ran for 6 s without returning" },
    { verdict: "unknown", reason: "its search ended before its verdict" },
    { verdict: "exhaustive" },
  ]);
});

test("the command gives no verdict to a law that counts outside its memory", async () => {
  const file = path.join(scratchFolder(), "mine.ts");
  fs.writeFileSync(
    file,
    `import { sessionLaw } from "lawful/laws";
    let turns = 0;
    export const few = sessionLaw({ says: "", holds: (_, { type }) => type !== "turn.started" || ++turns < 1e6 });`,
  );
  const { lawful } = await project();
  const { lines } = (await lawful("laws", file, "--quick", "--json")).exits(1);
  expect(lines).toMatchObject([{ verdict: "unknown", reason: expect.stringContaining("changes turns") }]);
});

test("the manual's example gets its verdicts from the command", async () => {
  const example = "docs/examples/laws/sessions.ts";
  const read = (file: string) => fs.readFileSync(path.join(ROOT, file), "utf8");
  expect(read("docs/reference/session-laws.md")).toContain(read(example));

  const { lawful } = await project();
  const { lines } = (await lawful("laws", path.join(ROOT, example), "--quick", "--json")).exits(1);
  expect(lines.map(({ name, verdict }) => [name, verdict])).toEqual([
    ["replies_come_first", "exhaustive"],
    ["no_job_is_lost", "refuted"],
    ["calls_end", "exhaustive"],
  ]);
  expect(lines[0].states).toBeGreaterThan(5000);
  expect(lines[0].bound).toMatch(/^every state of only \d+ of the \d+ worlds, with up to 3 jobs/);
});

/** With checkpoints on, the engine brings one with each snapshot and each end of work. With them off, it brings none. */
function isGivenByEngine({ record }: Step, checkpoints: boolean): boolean {
  if (record === null) return true;
  const { input } = record;
  if ("checkpoint" in input) return checkpoints;
  return !checkpoints || !["tree", "end", "report"].includes(input.type);
}

test.each([
  { checkpoints: false, runs: 150 },
  { checkpoints: true, runs: 50 },
])(
  "random runs far past the worlds' bounds keep every law, with checkpoints: $checkpoints",
  ({ checkpoints, runs }) => {
    const everything: World<Move> = {
      name: "everything",
      config: configWith(
        { maxRounds: 8, policy: LAYERS },
        ...[compacting(), GUARDS, FALLBACK, verifying(false), SUBAGENTS, MOUNTS],
        { spending: { limit: { usd: 100, unpriced: 5 }, unpriced: [] } },
        checkpoints ? { checkpoints } : {},
      ),
      funds: fundsOf([
        { ...TOKEN_BUDGET, limit: 100 },
        { ...DOLLAR_BUDGET, limit: 100, softLimit: 80 },
      ]),
      bounds: { jobs: 6, messages: 5, subagents: 6, nestedCalls: 3 },
      targets: ["call_bash", "call_mixed_batch", "alarm", "work_returns", "child_answers"],
      // These take the world to be a small one.
      moves: (Object.keys(MOVES) as Move[]).filter(
        (move) => move !== "fork_with_full_mail" && !move.endsWith("_ends_at_deadline"),
      ),
    };
    const roll = dice(1);
    const types = new Set<string>();
    for (let run = 0; run < runs; run++) {
      const steps = openingOf(everything);
      for (let count = 0; count < 400; count++) {
        const { state } = steps.at(-1) as Step;
        // The moves that end a turn can always be made, and would crowd out the rest.
        const moves = everything.moves.filter(
          (move) => roll(/^(cancel|close|crash|fork)/.test(move) ? 40 : 4) === 0,
        );
        const possible = stepsFrom({ ...everything, moves }, state).filter((it) =>
          isGivenByEngine(it, checkpoints),
        );
        const step = possible[roll(possible.length)];
        if (step === undefined) continue;
        expect(step.error).toBeUndefined();
        if (isOpen(step.state.session.phase)) expect(awaitsReport(step.state.session)).toBe(true);
        steps.push(step);
      }
      const records = steps.flatMap(({ record }) => record ?? []);
      expect(brokenBy(records), steps.map(({ move }) => move).join()).toEqual([]);
      for (const { type } of records.flatMap(({ events }) => events)) types.add(type);
    }
    expect(types.size).toBeGreaterThan(checkpoints ? 50 : 65);
  },
);
