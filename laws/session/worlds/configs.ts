// The settings that the worlds are made of. Each number is as small as still shows its rule at work.
import { NO_OWN_TRUNCATION } from "../../../model/output/truncation.ts";
import type { Funds, SharedBudget } from "../../../model/session/schema/budgets.ts";
import type { ToolPolicy } from "../../../model/session/schema/calls.ts";
import type { Compaction } from "../../../model/session/schema/compaction.ts";
import type { Config, RuleSettings } from "../../../model/session/schema/config.ts";
import type { ToolTraits } from "../../../model/session/schema/facts.ts";
import { fixedId, TEXT } from "./state.ts";

/** Every wait is a few of these, so that deadlines fall before, with and after each other in few states. */
export const TICK_MS = 1000;

const RULES: RuleSettings = {
  truncation: null,
  toolBlockingBudgetMs: TICK_MS,
  killGraceMs: 2 * TICK_MS,
  jobWaitMs: 2 * TICK_MS,
  maxRounds: 2,
  timeoutMs: null,
  retryDeadlineMs: TICK_MS,
  firstTokenMs: 1,
  streamGapMs: 1,
  quietMs: 1,
};

const TOOL = { truncation: NO_OWN_TRUNCATION, replay: "safe", readOnly: false, detaches: false } as const;

export const AGENTS: ToolTraits = { ...TOOL, name: "agents" };

export const TOOLS: ToolTraits[] = [
  { ...TOOL, name: "bash", replay: "unsafe", detaches: true },
  { ...TOOL, name: "read_file", readOnly: true },
  { ...TOOL, name: "write_file", replay: "unsafe" },
  { ...TOOL, name: "jobs" },
  { ...TOOL, name: "python", replay: "unsafe", detaches: true, takesKernel: true },
  { ...TOOL, name: "dyn", replay: "unsafe" },
  AGENTS,
  // A user's own tools: one that may become a job and run again, and one that a client runs.
  { ...TOOL, name: "slow", detaches: true },
  { ...TOOL, name: "ask", readOnly: true, byClient: true },
];

export const MODELS = { main: "a/main", spare: "a/spare", cheap: "a/cheap" };

/** As the released rules 3 had it, without the facts that later rules added. */
export function oldConfigWith(rules: Partial<RuleSettings> = {}, ...parts: Partial<Config>[]): Config {
  return Object.assign({ model: MODELS.main, rules: { ...RULES, ...rules }, tools: TOOLS }, ...parts);
}

export function configWith(rules: Partial<RuleSettings> = {}, ...parts: Partial<Config>[]): Config {
  return oldConfigWith(
    rules,
    { requestRules: 2, judgesJobsAtEnd: true, deadlines: { clientWaitMs: TICK_MS } },
    ...parts,
  );
}

export const WINDOW = 10_000;

export function compacting(changes: Partial<Compaction> = {}): Partial<Config> {
  return {
    compaction: {
      percent: 80,
      proactive: true,
      tiers: { masks: true, hotMessages: 4, hotOutputs: 2, warmMessages: 4 },
      mask: "one_line",
      summarizes: true,
      summarizer: null,
      windows: Object.fromEntries(Object.values(MODELS).map((model) => [model, WINDOW])),
      ...changes,
    },
  };
}

export function verifying(allowRed: boolean | undefined, command = TEXT.$text): Partial<Config> {
  return {
    readsTree: true,
    verify: { command, limitMs: TICK_MS, ...(allowRed !== undefined && { allowRed }) },
  };
}

export const GUARDS: Partial<Config> = { progress: { repeats: 2, timeouts: 2 } };
export const FALLBACK: Partial<Config> = { fallbacks: [MODELS.spare] };

/** A subagent stalls later than a turn stops waiting for it. */
export const SUBAGENTS: Partial<Config> = { children: { maxDepth: 1, maxAtOnce: 2, stallMs: 3 * TICK_MS } };

export const MEMORIES = { writable: fixedId("memory", 1), readOnly: fixedId("memory", 2) };
export const MOUNTS: Partial<Config> = {
  mounts: [
    { memory: MEMORIES.writable, name: "notes", path: "/notes", access: "read_write" },
    { memory: MEMORIES.readOnly, name: "facts", path: "/facts", access: "read_only" },
  ],
};

export const OPEN_LAYER: ToolPolicy = { allowTools: null, denyTools: [], readOnly: false };

/** Each layer refuses something that the others admit. */
export const LAYERS: ToolPolicy[] = [
  { ...OPEN_LAYER, denyTools: ["write_*", "mail/send"] },
  { ...OPEN_LAYER, allowTools: ["bash", "read_file", "write_file", "jobs", "agents", "slow", "mail/*"] },
  OPEN_LAYER,
];

const UNSPENT = { spent: 0, toppedUp: 0 };

/** One bill leaves it low, and two exhaust it. */
export const TOKEN_BUDGET: SharedBudget = {
  id: fixedId("budget", 1),
  subject: "session",
  currency: "tokens",
  limit: 10,
  softLimit: null,
  ...UNSPENT,
};

/** Another session takes it near its soft limit. Then a bill pauses it, or that session exhausts it. */
export const DOLLAR_BUDGET: SharedBudget = {
  id: fixedId("budget", 2),
  subject: "user",
  currency: "usd",
  limit: 20,
  softLimit: 12,
  ...UNSPENT,
};

export const BILL = { tokens: 8, usd: 5 };

export function fundsOf(budgets: SharedBudget[], unpriced: string[] = []): Funds {
  return { budgets, unpriced };
}
