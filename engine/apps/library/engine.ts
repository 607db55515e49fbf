// The engine that the library gives: sessions, and what audits and moves them. Each part is loaded on first use.

import type { Comparison } from "../../audit/compare/compare.ts";
import type { Audit } from "../../audit/findings.ts";
import { openSource } from "../../audit/open-source.ts";
import type { ReceiptCheck, ReceiptCheckOptions } from "../../audit/receipt/check.ts";
import type { ReceiptEnvelope } from "../../audit/receipt/envelope.ts";
import type { SessionAudit } from "../../audit/replay-all.ts";
import type { Rerun, RerunOptions } from "../../audit/rerun/rerun.ts";
import { checkOptionNames } from "../../base/options.ts";
import type { McpLoginOptions, McpLogoutOptions } from "../../features/mcp/oauth/login.ts";
import type { BlameLine } from "../../session/changes/blame.ts";
import type { Diff } from "../../session/changes/library.ts";
import type { DiffOptions } from "../../session/changes/read.ts";
import { type EngineOptions, LocalEngine, type SessionEngine } from "../../session/engine.ts";
import type { SessionFilter } from "../../session/listing.ts";
import type { ConsoleOptions, OpenConsole } from "../console/open.ts";
import type { AuditOptions } from "./replay.ts";
import type { ExportSessionOptions, ImportedSession, ImportSessionOptions } from "./transfer.ts";

export interface Engine extends SessionEngine {
  /** Audits a session or an exported file, as `lawful replay` does. */
  replay(sessionOrFile: string, options?: AuditOptions & { head?: string }): Promise<Audit>;
  /** Audits the sessions that the filter selects, newest first, each with its subagents. */
  replayAll(filter?: SessionFilter, options?: AuditOptions): AsyncIterable<SessionAudit>;
  /** What a session and its subagents changed in its files. `session` may also be a file from `export --changes`. */
  diff(session: string, options?: DiffOptions): Promise<Diff>;
  /** The call that wrote each line of a file. `path` is from the session's directory. */
  blame(session: string, path: string): Promise<BlameLine[]>;
  /** Finds where two sessions or exported files part. */
  compare(a: string, b: string): Promise<Comparison>;
  /** Plays the recorded replies against the real tools in `cwd`, and finds the first call that differs. */
  rerun(sessionOrFile: string, options: RerunOptions): Promise<Rerun>;
  /** Audits a closed session, and signs what it shows. `key` is a private Ed25519 key in PEM. */
  receipt(session: string, options: { key: string }): Promise<ReceiptEnvelope>;
  /** The lines of `lawful export`, each with its line break. */
  exportSession(session: string, options?: ExportSessionOptions): AsyncIterable<string>;
  importSession(file: string, options?: ImportSessionOptions): Promise<ImportedSession>;
  /** Signs in to a remote MCP server, by its name in `mcpServers`. Resolves once the user has finished in the browser. */
  mcpLogin(server: string, options: McpLoginOptions): Promise<void>;
  /** Removes its tokens from the home. False if there were none. */
  mcpLogout(server: string, options?: McpLogoutOptions): Promise<boolean>;
}

class LibraryEngine extends LocalEngine implements Engine {
  async replay(sessionOrFile: string, options: AuditOptions & { head?: string } = {}): Promise<Audit> {
    return (await import("./replay.ts")).replayOne(this, sessionOrFile, options);
  }

  async *replayAll(filter: SessionFilter = {}, options: AuditOptions = {}): AsyncGenerator<SessionAudit> {
    yield* (await import("./replay.ts")).replayMany(this, filter, options);
  }

  async diff(session: string, options: DiffOptions = {}): Promise<Diff> {
    const { diffSession } = await import("../../session/changes/library.ts");
    return diffSession(await openSource(this, session), this.host.home, options);
  }

  async blame(session: string, path: string): Promise<BlameLine[]> {
    const { blameFile } = await import("../../session/changes/library.ts");
    return blameFile(await openSource(this, session), this.host.home, path);
  }

  async compare(a: string, b: string): Promise<Comparison> {
    const { compareRuns } = await import("../../audit/compare/compare.ts");
    const { openSource } = await import("../../audit/open-source.ts");
    return compareRuns(await openSource(this, a), await openSource(this, b));
  }

  async rerun(sessionOrFile: string, options: RerunOptions): Promise<Rerun> {
    return (await import("../../audit/rerun/rerun.ts")).rerun(this, sessionOrFile, options);
  }

  async receipt(session: string, options: { key: string }): Promise<ReceiptEnvelope> {
    checkOptionNames("receipt", options, ["key"]);
    const { issueReceipt } = await import("../../audit/receipt/issue.ts");
    const { store, row } = await this.find(session);
    return (await issueReceipt(store, row, this.host.home, options?.key)).envelope;
  }

  async *exportSession(session: string, options: ExportSessionOptions = {}): AsyncGenerator<string> {
    yield* (await import("./transfer.ts")).exportedLines(this, session, options);
  }

  async importSession(file: string, options: ImportSessionOptions = {}): Promise<ImportedSession> {
    return (await import("./transfer.ts")).auditAndImport(this, file, options);
  }

  async mcpLogin(server: string, options: McpLoginOptions): Promise<void> {
    return (await import("../../features/mcp/oauth/login.ts")).mcpLogin(server, options, this.host);
  }

  async mcpLogout(server: string, options: McpLogoutOptions = {}): Promise<boolean> {
    return (await import("../../features/mcp/oauth/login.ts")).mcpLogout(server, options, this.host);
  }
}

export async function openEngine(options: EngineOptions = {}): Promise<Engine> {
  checkOptionNames("openEngine", options, ["home", "database", "env"]);
  const { home, database, env } = options;
  return new LibraryEngine({ home, database, env });
}

/** Serves the console, as `lawful ui` does. */
export async function openConsole(options?: ConsoleOptions): Promise<OpenConsole> {
  return (await import("../console/open.ts")).openConsole(options);
}

/** It needs no engine and no home. `envelope` is a receipt's parsed JSON. */
export async function checkReceipt(envelope: unknown, options: ReceiptCheckOptions): Promise<ReceiptCheck> {
  return (await import("../../audit/receipt/check.ts")).checkEnvelope(envelope, { ...options });
}
