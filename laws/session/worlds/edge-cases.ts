// Tiny worlds, each for a few edge cases that the others never come to. A mutant that survives shows where one is needed.
import { MAX_JOBS } from "../../../model/calls/batch.ts";
import { NO_OWN_TRUNCATION } from "../../../model/output/truncation.ts";
import type { Config } from "../../../model/session/schema/config.ts";
import type { ToolTraits } from "../../../model/session/schema/facts.ts";
import {
  AGENTS,
  compacting,
  configWith,
  DOLLAR_BUDGET,
  fundsOf,
  GUARDS,
  MODELS,
  OPEN_LAYER,
  oldConfigWith,
  SUBAGENTS,
  TOOLS,
  verifying,
} from "./configs.ts";
import type { World } from "./state.ts";
import type { Move } from "./steps.ts";

/** What a session can wait for. */
const REPORTS: Move[] = ["answer", "work_returns", "alarm"];
const ONE = { jobs: 1, messages: 1, subagents: 1, nestedCalls: 1 };
const TESTING: Move[] = ["tree_same", "tests_pass"];

function changing(name: string, changes: Partial<ToolTraits>, tools = TOOLS): Partial<Config> {
  return { tools: tools.map((tool) => (tool.name === name ? { ...tool, ...changes } : tool)) };
}

function unpriced(model: string): Partial<Config> {
  return { spending: { limit: { usd: 100, unpriced: 1 }, unpriced: [model] } };
}

const ALL_BUT_ONE_JOB: Move[] = [...Array<Move>(MAX_JOBS - 1).fill("command"), "alarm"];

const CASES: (Omit<World<Move>, "bounds"> & Partial<World<Move>>)[] = [
  {
    name: "output_limits",
    config: configWith({}, changing("slow", { truncation: { ...NO_OWN_TRUNCATION, bytes: 3 } })),
    opening: ["message"],
    moves: [
      ...REPORTS,
      "call_narrow",
      "call_slow",
      "call_bash",
      "alarm_after_flood",
      "work_floods",
      "work_reports_much",
    ],
  },
  {
    name: "many_reads",
    config: configWith(),
    opening: ["message", "call_many_reads"],
    moves: [...REPORTS, "call_with_words", "explained_refusal", "silent_failure", "spawn"],
  },
  {
    name: "last_job_slot",
    config: configWith({ maxRounds: 1 }, SUBAGENTS),
    opening: [...ALL_BUT_ONE_JOB, "message", "call_bash", "spawn"],
    moves: ["alarm"],
  },
  {
    name: "slot_taken_during_snapshot",
    config: configWith({ maxRounds: 1 }, { readsTree: true }),
    opening: [...ALL_BUT_ONE_JOB, "message", "call_bash", "command"],
    moves: ["alarm", "tree_same"],
  },
  {
    name: "slow_command",
    config: configWith(),
    opening: ["command"],
    moves: ["alarm", "job_ends_at_deadline"],
  },
  {
    name: "wait_ends_with_its_job",
    config: configWith(),
    opening: ["message", "call_bash", "alarm", "call_jobs_wait"],
    moves: [...REPORTS, "job_ends_at_deadline"],
  },
  {
    name: "subagents_turned_off",
    config: configWith({}, SUBAGENTS),
    otherConfigs: [configWith()],
    opening: ["message", "spawn", "crash", "reconfigure"],
    moves: [...REPORTS, "resume", "child_answers"],
  },
  {
    name: "read_only_kernel",
    config: configWith(
      { policy: [{ ...OPEN_LAYER, readOnly: true }] },
      changing("read_file", { byClient: true }),
    ),
    opening: ["message", "answer", "nest_read", "nest_grep"],
    moves: ["work_returns", "alarm", "nest", "nest_glob"],
  },
  {
    name: "kernel_spawns",
    config: configWith(),
    opening: ["message", "answer", "nest_spawn"],
    moves: REPORTS,
  },
  {
    name: "requests_under_rules_3",
    config: oldConfigWith(),
    opening: ["message"],
    moves: [...REPORTS, "silent_failure", "answer_to_short_prompt", "cut_reply"],
  },
  {
    name: "dollar_budget_for_limit",
    config: configWith({}, { spending: { limit: { usd: 1, unpriced: 1 }, unpriced: [] } }),
    funds: fundsOf([DOLLAR_BUDGET]),
    opening: ["message"],
    moves: [...REPORTS, "cheap_answer", "billed_batch"],
  },
  {
    name: "unpriced_model",
    config: configWith({}, unpriced(MODELS.main)),
    opening: ["message"],
    moves: [...REPORTS, "passing_failure", "call_read"],
  },
  {
    name: "unpriced_summarizer",
    config: configWith({ maxRounds: 1 }, compacting({ summarizer: MODELS.cheap }), unpriced(MODELS.cheap)),
    opening: ["message"],
    moves: [...REPORTS, "context_just_fits", "context_long", "summary_part", "summary_whole"],
  },
  {
    name: "rewind_into_summary",
    config: configWith({ maxRounds: 1 }, compacting()),
    opening: ["message"],
    targets: ["context_long"],
    moves: [...REPORTS, "resume", "context_long", "summary_whole", "summary_is_put_off", "rewind"],
  },
  {
    name: "compaction_off_and_on",
    config: configWith({}, compacting({ proactive: false })),
    otherConfigs: [configWith()],
    moves: [
      ...REPORTS,
      "message",
      "message_with_image",
      "configure_with_note",
      "reconfigure",
      "context_fits",
      "blank_reply",
      "uncounted_answer",
      "overflow_of_unknown_size",
    ],
  },
  {
    name: "rewind_to_reports",
    config: configWith({ maxRounds: 3 }, SUBAGENTS),
    opening: ["message", "spawn", "call_jobs_wait"],
    targets: ["child_answers", "blank_reply"],
    moves: [...REPORTS, "child_answers", "blank_reply"],
  },
  {
    name: "rewind_past_a_fork",
    config: configWith(),
    opening: ["message", "call_bash", "alarm", "answer"],
    target: "answer",
    moves: [...REPORTS, "resume", "fork", "rewind"],
  },
  {
    name: "rewind_past_a_stalled_subagent",
    config: configWith({}, SUBAGENTS),
    opening: ["message", "answer", "note", "message", "spawn", "answer", "alarm", "alarm", "rewind"],
    target: "note",
    moves: [...REPORTS, "child_answers"],
  },
  {
    name: "rewind_into_last_snapshot",
    config: configWith({ maxRounds: 1 }, { readsTree: true }),
    opening: ["message", "call_write", "tree_same"],
    targets: ["work_returns"],
    moves: [...REPORTS, "resume", "tree_same", "rewind"],
  },
  {
    name: "rewind_past_verification",
    config: configWith({}, verifying(false)),
    otherConfigs: [configWith()],
    opening: ["message", "tests_pass", "crash", "reconfigure", "rewind"],
    target: "tests_pass",
    moves: [...REPORTS, "resume"],
  },
  {
    name: "commands_during_tests",
    config: configWith({}, verifying(false)),
    opening: ["note", "command", "rewind", "message"],
    target: "note",
    moves: [...REPORTS, ...TESTING, "call_write", "call_collect", "command"],
  },
  {
    name: "command_ends_during_first_tests",
    config: configWith({}, verifying(false)),
    opening: ["command", "message"],
    moves: [...REPORTS, ...TESTING],
  },
  {
    name: "first_snapshot_of_each_turn",
    config: configWith({ maxRounds: 1 }, { readsTree: true }),
    opening: ["message", "call_write", "tree_same", "work_returns", "tree_same", "message"],
    moves: REPORTS,
  },
  {
    name: "odd_exits",
    config: configWith({ maxRounds: 1 }, verifying(false)),
    opening: ["message"],
    moves: [...REPORTS, "tests_exit_oddly"],
  },
  {
    name: "safe_tools_and_crashes",
    config: configWith(
      { maxRounds: 1 },
      SUBAGENTS,
      changing("bash", { replay: "safe" }, [...TOOLS, { ...AGENTS, name: "spawn_agent" }]),
    ),
    opening: ["message"],
    moves: [...REPORTS, "resume", "crash", "command", "spawn", "child_answers"],
  },
  {
    name: "two_slow_tools",
    config: configWith({ maxRounds: 4 }, GUARDS),
    bounds: { ...ONE, jobs: 3 },
    opening: ["message", "call_slow", "alarm", "call_python", "alarm"],
    moves: [...REPORTS, "call_python", "call_write", "work_throws"],
  },
  {
    name: "strict_guards",
    config: configWith({ maxRounds: 3 }, SUBAGENTS, { progress: { repeats: 2, timeouts: 1 } }),
    opening: ["message"],
    moves: [...REPORTS, "call_bash", "call_read", "spawn", "child_answers"],
  },
];

export const EDGE_CASES: World<Move>[] = CASES.map((world) => ({ bounds: ONE, ...world }));
