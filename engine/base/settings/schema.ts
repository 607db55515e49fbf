// Every setting, with its default. A description finishes the sentence "KEY must be ...".

import * as z from "zod";
import { SETTING_KINDS } from "../../../model/permissions/setting-trust.ts";
import { DEFAULT_APPROVAL_TIMEOUT_MS } from "../../../model/session/schema/approvals.ts";
import type { RuleSettings } from "../../../model/session/schema/config.ts";
import { AMOUNTS, BudgetSettings, BudgetSubjects, Prices } from "./budget.ts";
import { CompactionSettings } from "./compaction.ts";
import { KernelSettings } from "./kernel.ts";
import { McpServers } from "./mcp.ts";
import { MemorySettings, SubjectMemories } from "./memories.ts";
import { NetworkLayer } from "./network.ts";
import { PolicyLayer, toolPolicyOf } from "./policy.ts";
import { Providers, providerFormatOf, splitModelName } from "./providers.ts";
import { SandboxSetting } from "./sandbox.ts";
import { BlueprintSetting, SubagentSettings } from "./subagents.ts";
import { TransportSetting } from "./transport.ts";

const count = z.int().min(1).describe("a whole number above 0");
const size = z.int().min(0).describe("a whole number of bytes");
const millis = z.int().min(0).describe("a whole number of milliseconds");
const positiveMillis = z.int().min(1).describe("a whole number of milliseconds above 0");

const TruncationLimits = z.strictObject({
  bytes: count.default(51_200),
  lines: count.default(2000),
  keep: z.enum(["head", "tail"]).describe('"head" or "tail"').default("tail"),
});

/** One layer, or the list of layers that a session has accumulated. */
function layered<Layer extends z.ZodType>(layer: Layer, keys: string) {
  return z
    .union([layer, z.array(layer)])
    .describe(`an object with ${keys}`)
    .default([]);
}

export const Settings = z.strictObject({
  model: z.string().min(1).describe("a model, such as anthropic/NAME").optional(),
  providers: Providers.default({}),
  truncation: z
    .union([z.literal("off"), TruncationLimits])
    .describe('"off" or an object with bytes, lines and keep')
    .prefault({}),
  artifactMaxBytes: size.default(2 ** 30),
  toolBlockingBudgetMs: millis.default(30_000),
  killGraceMs: millis.default(2000),
  jobWaitMs: millis.default(600_000),
  approvalTimeoutMs: positiveMillis.default(DEFAULT_APPROVAL_TIMEOUT_MS),
  clientWaitMs: positiveMillis.default(3_600_000),
  maxRounds: count.default(250),
  timeoutMs: positiveMillis.nullable().default(null),
  firstTokenMs: positiveMillis.nullable().default(null),
  streamGapMs: positiveMillis.default(300_000),
  quietMs: positiveMillis.default(300_000),
  retryDeadlineMs: millis.default(270_000),
  maxOutputTokens: count.nullable().default(null),
  thinking: z
    .union([z.enum(["none", "low", "medium", "high", "xhigh", "max"]), count])
    .describe('"none", "low", "medium", "high", "xhigh", "max" or a number of tokens')
    .nullable()
    .default(null),
  contextWindow: count.nullable().default(null),
  compaction: z
    .union([z.literal("off"), CompactionSettings])
    .describe('"off" or an object, such as {"budgetPercent": 70}')
    .prefault({}),
  maxSpendUsd: AMOUNTS.usd.nullable().default(20),
  budget: BudgetSettings.prefault({}),
  budgetSubjects: BudgetSubjects.prefault({}),
  prices: Prices.prefault({}),
  maxRepeats: z.int().min(2).describe("a whole number above 1, or null").nullable().default(4),
  maxTimeouts: count.nullable().default(3),
  fallbackModels: z
    .array(z.string().min(1))
    .describe('a list of models, such as ["openai/NAME"]')
    .default([]),
  verify: z
    .string()
    .refine((command) => command.trim() !== "" && !command.includes("\0"))
    .describe('a command, or "auto"')
    .nullable()
    .default(null),
  checkpoints: z.boolean().default(true),
  verifyAllowRed: z.boolean().default(false),
  verifyTimeoutMs: positiveMillis.default(1_800_000),
  extensions: z.array(z.string().min(1)).describe('a list of paths, such as ["./tools.ts"]').default([]),
  laws: z.array(z.string().min(1)).describe('a list of paths, such as ["./house.ts"]').default([]),
  skills: z.array(z.string().min(1)).describe('a list of folders, such as ["~/team/skills"]').default([]),
  children: SubagentSettings.prefault({}),
  blueprint: BlueprintSetting.nullable().default(null),
  sandbox: SandboxSetting,
  transport: TransportSetting,
  kernel: KernelSettings.prefault({}),
  mcpServers: McpServers.default({}),
  passEnv: z
    .array(z.string().regex(/^[^=\s*]+$/))
    .describe('a list of whole variable names, such as ["NPM_TOKEN"]')
    .default([]),
  writableFolders: z.array(z.string().min(1)).describe('a list of paths, such as ["../docs"]').default([]),
  memories: MemorySettings.default([]),
  subjectMemories: SubjectMemories.optional(),
  policy: layered(PolicyLayer, "allowTools, denyTools, denyCommands and readOnly"),
  network: layered(NetworkLayer, "allowed and blocked"),
  images: z.boolean().describe("true or false").default(true),
  outputSchema: z
    .record(z.string(), z.unknown())
    .describe("a JSON Schema, as an object")
    .nullable()
    .default(null),
});
export type Settings = z.output<typeof Settings>;

/** Settings as a user gives them: any of them, and any part of one. */
export type SettingsInput = z.input<typeof Settings>;

/** A later layer is added to the earlier ones, all of which still apply. That is why anyone may set these. */
export const ONLY_NARROWED: readonly string[] = Object.entries(SETTING_KINDS).flatMap(([key, kind]) =>
  kind === "restriction" ? [key] : [],
);

/** A later layer replaces an earlier one completely, since a mix of two would make no sense. */
export const REPLACED_WHOLE: readonly string[] = ["outputSchema", "transport"];

/** A local server may load a model and read a long prompt before its first token. */
function defaultFirstTokenMs(model: string, { providers }: Settings): number {
  return providerFormatOf(splitModelName(model).prefix, providers) === "compat" ? 600_000 : 300_000;
}

export function ruleSettings(settings: Settings, model: string): RuleSettings {
  const policy = [settings.policy].flat().map(toolPolicyOf);
  const { approvalTimeoutMs } = settings;
  return {
    truncation: settings.truncation === "off" ? null : settings.truncation,
    toolBlockingBudgetMs: settings.toolBlockingBudgetMs,
    killGraceMs: settings.killGraceMs,
    jobWaitMs: settings.jobWaitMs,
    maxRounds: settings.maxRounds,
    timeoutMs: settings.timeoutMs,
    retryDeadlineMs: settings.retryDeadlineMs,
    firstTokenMs: settings.firstTokenMs ?? defaultFirstTokenMs(model, settings),
    streamGapMs: settings.streamGapMs,
    quietMs: settings.quietMs,
    ...(policy.length > 0 && { policy }),
    ...(approvalTimeoutMs !== DEFAULT_APPROVAL_TIMEOUT_MS && { approvalTimeoutMs }),
  };
}
