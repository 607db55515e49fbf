// The worlds in which work is followed by a checkpoint.
import { configWith, SUBAGENTS, TOOLS, verifying } from "./configs.ts";
import type { World } from "./state.ts";
import type { Move } from "./steps.ts";

const ON = { readsTree: true, checkpoints: true } as const;
const bounds = { jobs: 1, messages: 1, subagents: 1, nestedCalls: 1 };
const FAIR: Move[] = ["resume", "answer", "alarm", "tree_kept", "work_edits"];
const SLOW_READER = TOOLS.map((tool) => (tool.name === "slow" ? { ...tool, readOnly: true } : tool));

export const CHECKPOINT_WORLDS: World<Move>[] = [
  {
    name: "checkpoints",
    config: configWith({ maxRounds: 1 }, ON),
    bounds,
    opening: ["message", "call_bash"],
    moves: [
      ...FAIR,
      "tree_not_kept",
      "work_not_kept",
      "odd_change_found",
      "crash_before_checkpoint",
      "cancel",
    ],
  },
  {
    name: "checkpoints_in_a_batch",
    config: configWith({ maxRounds: 1 }, ON),
    bounds,
    opening: ["message", "call_mixed_batch"],
    moves: [...FAIR, "tree_not_kept"],
  },
  {
    name: "checkpoints_overlap",
    config: configWith({ maxRounds: 1 }, ON, SUBAGENTS),
    bounds,
    opening: ["message", "call_bash", "tree_kept", "spawn", "nest", "nest_spawn"],
    moves: [...FAIR, "child_edits"],
  },
  {
    name: "checkpoints_of_a_subagent",
    config: configWith({ maxRounds: 1 }, ON, SUBAGENTS),
    bounds,
    opening: ["message", "change_found", "spawn", "crash", "change_found"],
    moves: [...FAIR, "child_edits"],
  },
  {
    name: "checkpoints_beside_a_reader",
    config: configWith({ maxRounds: 1 }, ON, { tools: SLOW_READER }),
    otherConfigs: [configWith({ maxRounds: 1 }, { tools: SLOW_READER })],
    bounds,
    opening: [
      "message",
      "change_found",
      "call_slow",
      "nest_garbled",
      "alarm",
      "change_found",
      "crash",
      "change_found",
      "reconfigure",
    ],
    moves: ["resume", "answer", "alarm", "work_returns"],
  },
  {
    name: "checkpoints_of_the_tests",
    config: configWith({ maxRounds: 1 }, verifying(false), ON),
    bounds,
    opening: ["change_found", "message", "change_before_tests", "change_found"],
    moves: [...FAIR, "tests_pass"],
  },
];
