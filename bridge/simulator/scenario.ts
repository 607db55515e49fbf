// What the user, the provider and the tools do in a simulated run.

import type { ReplyBlock } from "../../engine/core/provider.ts";
import { ownQuestions } from "../../model/session/approval-lookup.ts";
import { workOf } from "../../model/session/lookup.ts";
import { PathFacts } from "../../model/subagents/merge.ts";
import { isOpen } from "../../model/turn/turn.ts";
import { type Action, blame, call, fail, reply, say } from "../rig/actions.ts";
import type { EngineInstance } from "../rig/engine-instance.ts";
import type { RigSettings } from "../rig/plan.ts";
import { suiteFrom, treeFrom } from "../rig/tasks.ts";
import type { Dice } from "./dice.ts";

/** The window holds only a few rounds. */
function longRunSettings(dice: Dice): RigSettings {
  return {
    longRun: true,
    contextWindow: 1400,
    compaction: { strategy: dice.pick(["auto", "auto", "summarization", "observation_masking"]) },
    maxRepeats: dice.pick([2, 4]),
    fallbackModels: dice.pick([[], ["compat/spare"]]),
    verify: dice.pick([null, "test"]),
    budget: { tokens: { limit: 1_000_000 } },
  };
}

/** A run of a suite of one test, which agrees with how that test stood before the work. */
function testRun(life: EngineInstance, after: "green" | "red"): Action {
  const before = life.manualTasks.testsBefore[0]?.[1] ?? "absent";
  const seen = suiteFrom(after === "red" ? 1 : 0, [`a:${before}:${after}`]);
  // A report lists only the tests that were not green both times.
  const groups = before === "green" && after === "green" ? [] : seen.groups;
  return { kind: "tests", seen: { ...seen, groups } };
}

function someFinding(life: EngineInstance, dice: Dice): Action {
  if (life.manualTasks.awaited === "tree")
    return { kind: "tree", seen: treeFrom(dice.pick([[], ["a"], ["+b"], ["partial"]])) };
  return dice.pick<Action>([
    testRun(life, "green"),
    testRun(life, "red"),
    { kind: "tests", seen: suiteFrom(1, []) },
  ]);
}

/** Zero is among the times, since an alarm is then due in the very record that sets it. */
export function settingsFrom(dice: Dice, isLong: boolean, hasChildren: boolean): RigSettings {
  return {
    ...(isLong && longRunSettings(dice)),
    toolBlockingBudgetMs: dice.pick([0, 50, 50]),
    killGraceMs: dice.pick([0, 30, 80]),
    jobWaitMs: dice.pick([0, 200, 200]),
    maxRounds: dice.pick([2, 5, 50]),
    timeoutMs: dice.pick([null, null, 120, 1500]),
    retryDeadlineMs: dice.pick([0, 5000, 5000]),
    truncation: { bytes: 16 },
    ...(isLong && { maxRounds: 50, timeoutMs: null }),
    ...(hasChildren && { children: { maxAtOnce: 2, stallMs: dice.pick([40, 300]) } }),
  };
}

function someCall(life: EngineInstance, dice: Dice): ReplyBlock {
  const tool = dice.pick(["deploy", "deploy", "search", "search", "edit", "jobs", "jobs", "nonesuch"]);
  if (tool === "deploy" && life.runtime.loop.state.config?.readsTree && dice.oneIn(2)) return call("cell");
  if (dice.oneIn(12)) return { type: "tool_call", name: tool, arguments: "{" };
  if (tool !== "jobs") return call(tool);
  const id = dice.pick([null, ...life.gates.keys()]);
  return call(tool, { action: dice.pick(["list", "wait", "wait", "cancel", "cancel", "invalid"]), id });
}

function someOutcome(life: EngineInstance, dice: Dice): Action {
  if (!dice.oneIn(3)) return reply(Array.from({ length: 1 + dice.below(3) }, () => someCall(life, dice)));
  const answers = [say("Done."), say("Done."), say("And", "length"), say("No.", "refusal"), reply([])];
  const defects = [reply([call("edit")], "refusal"), say("And", "unknown"), blame("summaries")];
  return dice.pick([...answers, ...defects, fail("server"), fail("rate_limit", 2000), fail("auth")]);
}

export type Step =
  | Action
  /** A message through the durable inbox. */
  | { kind: "post" }
  /** Time moves to the next timer and this far past it. */
  | { kind: "ring"; lateMs: number };

const NEW_FILE = PathFacts.parse({
  base: { kind: "absent" },
  parent: { kind: "absent" },
  child: { kind: "file", version: 1, executable: false },
});

function someChildStep(life: EngineInstance, dice: Dice): Step {
  const steps: Step[] = [{ kind: "spawn", workspace: dice.pick(["shared", "isolated"]) }];
  for (const { info, job } of life.runtime.deps.views.session.subagents.byId.values()) {
    const isRunning = life.gates.has(job);
    if (isRunning) steps.push({ kind: "dismiss", child: info.id }, { kind: "exit", work: job, code: 0 });
    else steps.push({ kind: "reassign", child: info.id });
    if (isRunning && info.workspace === "isolated")
      steps.push({ kind: "changes", work: job, facts: [NEW_FILE] });
  }
  return dice.pick(steps);
}

function askedWork(life: EngineInstance): string[] {
  return ownQuestions(life.runtime.loop.state).map(({ tool_call }) => workOf(tool_call.id));
}

export function someStep(life: EngineInstance, dice: Dice): Step {
  const prompt: Action = { kind: "prompt", text: "Go." };
  const asked = askedWork(life);
  if (asked.length > 0 && !dice.oneIn(3))
    return { kind: dice.pick(["approve", "approve", "deny"]), work: dice.pick(asked) };
  if (!isOpen(life.runtime.loop.state.phase) && !dice.oneIn(4))
    return dice.pick([prompt, { kind: "resume" }]);

  if (life.runtime.loop.state.config?.children && dice.oneIn(2)) return someChildStep(life, dice);

  const reports: Step[] = [];
  if (life.requestIsOut) reports.push(someOutcome(life, dice), someOutcome(life, dice));
  if (life.manualTasks.awaited) reports.push(...Array(3).fill(someFinding(life, dice)));
  if (life.clock.nextTimer < Infinity) reports.push({ kind: "ring", lateMs: dice.pick([0, 0, 100]) });
  if (life.gates.size > 0) {
    const work = dice.pick([...life.gates.keys()]);
    const ends: Action[] = [
      { kind: "exit", work, code: dice.below(2) },
      { kind: "throw", work },
    ];
    const nest: Action = { kind: "nest", work, command: "make" };
    reports.push(
      dice.pick<Action>([...ends, nest, { kind: "write", work, text: "a line\n".repeat(dice.below(5)) }]),
    );
  }
  if (reports.length > 0 && !dice.oneIn(5)) return dice.pick(reports);
  const rewind: Action = { kind: "rewind", to: dice.below(life.runtime.loop.head.sequence + 1) };
  return dice.pick<Step>([prompt, { kind: "post" }, { kind: "command" }, { kind: "cancel" }, rewind, rewind]);
}

/** The step of a world in which nothing goes wrong any more. Null once the turn is answered and all work is over. */
export function helpfulStep(life: EngineInstance): Step | null {
  const { phase, jobs, config } = life.runtime.loop.state;
  const [work] = life.gates.keys();
  if (work !== undefined) return { kind: "exit", work, code: 0 };
  const [asked] = askedWork(life);
  if (asked !== undefined && phase !== "stopping") return { kind: "approve", work: asked };
  if (life.manualTasks.awaited === "tree") return { kind: "tree", seen: treeFrom([]) };
  if (life.manualTasks.awaited === "tests") return testRun(life, "green");
  if (life.requestIsOut) return say("Done.");
  if (life.clock.nextTimer < Infinity) return { kind: "ring", lateMs: 0 };
  if (!isOpen(phase) && Object.values(jobs).some(({ child }) => child?.asleep)) return { kind: "resume" };
  if (!isOpen(phase) && Object.values(jobs).some(({ interrupted }) => interrupted))
    return { kind: "prompt", text: "Go." };
  if (isOpen(phase) || Object.keys(jobs).length > 0) throw new Error(`the session is stuck while ${phase}`);
  if (phase === "answered") return null;
  // A batch that no pass can fit fails every resume, and only a new task leaves it behind.
  return phase === "idle" || (phase === "failed" && config?.compaction)
    ? { kind: "prompt", text: "Go." }
    : { kind: "resume" };
}
