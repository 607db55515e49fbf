export type { ConsoleOptions, OpenConsole } from "./apps/console/open.ts";
export { checkReceipt, type Engine, openConsole, openEngine } from "./apps/library/engine.ts";
export type { AuditOptions } from "./apps/library/replay.ts";
export type { ExportSessionOptions, ImportedSession, ImportSessionOptions } from "./apps/library/transfer.ts";
export type { Comparison } from "./audit/compare/compare.ts";
export type { Audit, AuditFinding } from "./audit/findings.ts";
export type { ReceiptCheck, ReceiptCheckOptions } from "./audit/receipt/check.ts";
export type { ReceiptEnvelope } from "./audit/receipt/envelope.ts";
export type { ReceiptClaims } from "./audit/receipt/statement.ts";
export type { SessionAudit } from "./audit/replay-all.ts";
export type { RerunFinding } from "./audit/rerun/checker.ts";
export type { Rerun, RerunOptions } from "./audit/rerun/rerun.ts";
export { type ErrorCode, LawfulError } from "./base/errors.ts";
export type { SettingsInput as Settings } from "./base/settings/schema.ts";
export type { ToolContext } from "./core/tool.ts";
export type {
  AnsweredApproval,
  AnswerOptions,
  Approval,
  ApprovalAnswer,
  Approvals,
  OnApproval,
} from "./features/approvals/types.ts";
export type { BudgetInfo, LedgerEntry } from "./features/budgets/info.ts";
export { defineTool, type ToolDefinition } from "./features/calls/define.ts";
export type { McpLoginOptions, McpLogoutOptions } from "./features/mcp/oauth/login.ts";
export type { MemoryFileInfo, MemoryInfo } from "./features/memories/info.ts";
export { type Blueprint, defineBlueprint } from "./features/subagents/blueprints/define.ts";
export type { BlameLine } from "./session/changes/blame.ts";
export type { FileDiff } from "./session/changes/diff.ts";
export type { Diff } from "./session/changes/library.ts";
export type { DiffOptions } from "./session/changes/read.ts";
export type { Undone, UndoOptions } from "./session/changes/undo.ts";
export type { EngineOptions, SessionInfo } from "./session/engine.ts";
export type { SessionFilter } from "./session/listing.ts";
export type { CreateOptions, OpenOptions } from "./session/options.ts";
export type { PruneOptions, PruneReport } from "./session/prune/report.ts";
export type { RewindOptions, Rewound } from "./session/rewind.ts";
export type { SearchMatch, SearchOptions, SearchResult } from "./session/search/search.ts";
export type { CommandResult, Fork, ForkOptions, MessageOptions, Session } from "./session/session.ts";
export type { Cost } from "./views/cost.ts";
export type { SessionEvent } from "./views/events.ts";
export type { RunResult } from "./views/result.ts";
