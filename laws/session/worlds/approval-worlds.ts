// The worlds in which a policy asks.

import { tool } from "../../../model/policies/atoms.ts";
import { compile } from "../../../model/policies/compile.ts";
import type { Config } from "../../../model/session/schema/config.ts";
import { policy } from "../../policy.ts";
import { configWith, SUBAGENTS, TICK_MS } from "./configs.ts";
import { TEXT, type World } from "./state.ts";
import type { Move } from "./steps.ts";

function withPolicy(
  effect: "ask" | "deny",
  rules: Partial<Config["rules"]> = {},
  ...parts: Partial<Config>[]
): Config {
  const [says, match] = ["a person decides", tool("any")];
  const written = policy(effect === "ask" ? { says, ask: match } : { says, deny: match });
  const policies = compile([{ name: "asks", policy: written }], () => TEXT).rules;
  return configWith({ maxRounds: 1, ...rules }, { policies }, ...parts);
}

const ONE = { jobs: 1, messages: 1, subagents: 1, nestedCalls: 1 };
const FAIR = ["resume", "answer", "work_returns", "alarm", "question_expires"] as const;

export const APPROVAL_WORLDS: World<Move>[] = [
  {
    name: "approvals",
    isSmall: true,
    config: withPolicy("ask", { approvalTimeoutMs: TICK_MS }),
    otherConfigs: [withPolicy("deny", { approvalTimeoutMs: TICK_MS })],
    bounds: ONE,
    opening: ["message", "call_asked_reads"],
    target: "call_asked_reads",
    moves: [
      ...FAIR,
      "approve",
      "deny_question",
      "answer_astray",
      "cancel",
      "close",
      "crash",
      "open_imported",
      "reconfigure",
      "rewind",
      "fork",
    ],
  },
  {
    name: "approvals_beside_jobs",
    config: withPolicy("ask", { maxRounds: 2, timeoutMs: 2.5 * TICK_MS }),
    bounds: { ...ONE, jobs: 2 },
    opening: ["message", "call_bash", "alarm", "call_asked"],
    moves: [...FAIR, "approve", "message", "close", "crash"],
  },
  {
    name: "approvals_of_subagents",
    config: configWith({ maxRounds: 2 }, SUBAGENTS),
    bounds: ONE,
    opening: ["message", "spawn"],
    moves: [
      ...FAIR,
      "child_asks",
      "child_is_answered",
      "child_answers",
      "call_collect",
      "call_jobs_wait",
      "stop_job",
      "cancel",
      "close",
      "crash",
    ],
  },
];
