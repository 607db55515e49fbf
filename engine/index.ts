export { type Engine, type EngineOptions, openEngine, type SessionInfo } from "./engine.ts";
export { type ErrorCode, LawfulError } from "./errors.ts";
export type { CreateOptions, OpenOptions } from "./session/plan.ts";
export type { CommandResult, Session } from "./session/session.ts";
export type { SettingsInput as Settings } from "./settings/schema.ts";
export { defineTool, type ToolDefinition } from "./tools/define.ts";
export type { ToolContext } from "./tools/tool.ts";
export type { SessionEvent } from "./views/events.ts";
export type { RunResult } from "./views/result.ts";
