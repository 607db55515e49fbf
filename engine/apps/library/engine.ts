// The engine that the library gives: sessions, and what audits and moves them. Each part is loaded on first use.
import type { Audit } from "../../audit/findings.ts";
import type { SessionAudit } from "../../audit/replay-all.ts";
import { checkOptionNames } from "../../base/options.ts";
import { type EngineOptions, LocalEngine, type SessionEngine } from "../../session/engine.ts";
import type { SessionFilter } from "../../session/listing.ts";
import type { AuditOptions } from "./replay.ts";
import type { ExportSessionOptions, ImportedSession, ImportSessionOptions } from "./transfer.ts";

export interface Engine extends SessionEngine {
  /** Audits a session or an exported file, as `lawful replay` does. */
  replay(sessionOrFile: string, options?: AuditOptions & { head?: string }): Promise<Audit>;
  /** Audits the sessions that the filter selects, newest first, each with its subagents. */
  replayAll(filter?: SessionFilter, options?: AuditOptions): AsyncIterable<SessionAudit>;
  /** The lines of `lawful export`, each with its line break. */
  exportSession(session: string, options?: ExportSessionOptions): AsyncIterable<string>;
  importSession(file: string, options?: ImportSessionOptions): Promise<ImportedSession>;
}

class LibraryEngine extends LocalEngine implements Engine {
  async replay(sessionOrFile: string, options: AuditOptions & { head?: string } = {}): Promise<Audit> {
    return (await import("./replay.ts")).replayOne(this, sessionOrFile, options);
  }

  async *replayAll(filter: SessionFilter = {}, options: AuditOptions = {}): AsyncGenerator<SessionAudit> {
    yield* (await import("./replay.ts")).replayMany(this, filter, options);
  }

  async *exportSession(session: string, options: ExportSessionOptions = {}): AsyncGenerator<string> {
    yield* (await import("./transfer.ts")).exportedLines(this, session, options);
  }

  async importSession(file: string, options: ImportSessionOptions = {}): Promise<ImportedSession> {
    return (await import("./transfer.ts")).auditAndImport(this, file, options);
  }
}

export async function openEngine(options: EngineOptions = {}): Promise<Engine> {
  checkOptionNames("openEngine", options, ["home", "database", "env"]);
  const { home, database, env } = options;
  return new LibraryEngine({ home, database, env });
}
