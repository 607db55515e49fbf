// Who may set which setting. The operator's own file and flags may set anything; this rule is for everyone else:
// a project's settings file, a server's client, and an imported journal.
import { match } from "ts-pattern";
import * as z from "zod";

export const SettingSource = z.enum(["project", "request", "import"]);
export type SettingSource = z.infer<typeof SettingSource>;

export const SettingKind = z.enum([
  /** It changes how the work is done, and grants nothing. */
  "preference",
  /** Each layer of it applies, so a further one can only narrow. */
  "restriction",
  "limit",
  "spending_limit",
  /** A session's own budget, which takes the place of `maxSpendUsd`. */
  "budget",
  /** Only the operator may set it. */
  "trusted",
]);
export type SettingKind = z.infer<typeof SettingKind>;

/**
 * The kind of every setting. Where a setting's parts are listed, each is judged alone, and its own row is for a
 * value such as "off". The engine does not compile while a setting, or a part of one of those, has no row.
 */
export const SETTING_KINDS = {
  thinking: "preference",
  outputSchema: "preference",
  "truncation.keep": "preference",
  "compaction.strategy": "preference",
  "compaction.observationMasking": "preference",
  "compaction.memoryTiers": "preference",
  "compaction.summarization.preserve": "preference",
  "compaction.summarization.instructions": "preference",

  policy: "restriction",
  network: "restriction",

  truncation: "limit",
  "truncation.bytes": "limit",
  "truncation.lines": "limit",
  artifactMaxBytes: "limit",
  toolBlockingBudgetMs: "limit",
  killGraceMs: "limit",
  jobWaitMs: "limit",
  clientWaitMs: "limit",
  maxRounds: "limit",
  timeoutMs: "limit",
  firstTokenMs: "limit",
  streamGapMs: "limit",
  quietMs: "limit",
  retryDeadlineMs: "limit",
  maxOutputTokens: "limit",
  contextWindow: "limit",
  compaction: "limit",
  "compaction.budgetPercent": "limit",
  "compaction.proactive": "limit",
  maxRepeats: "limit",
  maxTimeouts: "limit",
  verifyTimeoutMs: "limit",
  "children.maxDepth": "limit",
  "children.maxAtOnce": "limit",
  "children.stallMs": "limit",
  images: "limit",

  maxSpendUsd: "spending_limit",

  "budget.usd": "budget",
  "budget.tokens": "budget",
  "budget.credits": "budget",

  model: "trusted",
  providers: "trusted",
  approvalTimeoutMs: "trusted",
  fallbackModels: "trusted",
  "compaction.summarization": "trusted",
  "compaction.summarization.model": "trusted",
  children: "trusted",
  "children.models": "trusted",
  budget: "trusted",
  budgetSubjects: "trusted",
  prices: "trusted",
  checkpoints: "trusted",
  verify: "trusted",
  verifyAllowRed: "trusted",
  extensions: "trusted",
  laws: "trusted",
  skills: "trusted",
  blueprint: "trusted",
  sandbox: "trusted",
  transport: "trusted",
  kernel: "trusted",
  mcpServers: "trusted",
  passEnv: "trusted",
  writableFolders: "trusted",
  memories: "trusted",
  subjectMemories: "trusted",
} as const satisfies Record<string, SettingKind>;
export type SettingKey = keyof typeof SETTING_KINDS;

/** The trusted settings that a server fills in from a request's other fields: its mounts, and its agent. */
export type RequestFieldSetting = Extract<SettingKey, "memories" | "budgetSubjects">;

export const SettingChange = z.strictObject({
  kind: SettingKind,
  /** Whether it allows more than what would apply without it. Null and "off" allow the most. */
  raises: z.boolean(),
  /** Whether the operator chose what would apply, or it is only the default. */
  isChosen: z.boolean(),
});
export type SettingChange = z.infer<typeof SettingChange>;

/** "ignored" leaves the earlier value in force. "refused" is an error, for a source that someone can correct. */
export type SettingVerdict = "applied" | "ignored" | "refused";

export function settingVerdict(source: SettingSource, change: SettingChange): SettingVerdict {
  return (
    match({ source, ...change })
      .with({ kind: "trusted", source: "import" }, (): SettingVerdict => "ignored")
      .with({ kind: "trusted" }, (): SettingVerdict => "refused")
      .with(
        { kind: "budget", source: "project" },
        { kind: "budget", source: "request" },
        (): SettingVerdict => "refused",
      )
      .with(
        { kind: "preference" },
        { kind: "restriction" },
        { raises: false },
        (): SettingVerdict => "applied",
      )
      // Someone chose to send a request or to import, while a project's file is read unasked.
      .with({ source: "project" }, (): SettingVerdict => "ignored")
      .with({ kind: "limit", isChosen: false }, (): SettingVerdict => "applied")
      .otherwise((): SettingVerdict => "ignored")
  );
}

export const TransportKind = z.enum(["none", "bubblewrap", "wrapper"]);
export type TransportKind = z.infer<typeof TransportKind>;

/** A wrapper is a program that the export chose, so it cannot be kept. Dropping it would lift the confinement. */
export function importedTransport(exported: TransportKind): TransportKind {
  return exported === "none" ? "none" : "bubblewrap";
}
