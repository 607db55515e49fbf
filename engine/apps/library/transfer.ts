// The library's export and import.

import { openExport } from "../../adapters/export/export-file.ts";
import { exportedChanges } from "../../audit/export/changes.ts";
import { exportLines } from "../../audit/export/export.ts";
import { openSource } from "../../audit/open-source.ts";
import { auditJournal } from "../../audit/replay.ts";
import { badInput } from "../../base/errors.ts";
import { jsonLine } from "../../base/json-line.ts";
import { checkOptionNames } from "../../base/options.ts";
import { storedSource } from "../../core/source.ts";
import type { LocalEngine } from "../../session/engine.ts";
import { type Imported, type ImportOptions, importSession } from "../../session/import/import.ts";

export interface ExportSessionOptions {
  /** "otlp" gives its OpenTelemetry spans in place of its journal. */
  format?: "journal" | "otlp" | undefined;
  /** Leave out every text. */
  redact?: boolean | undefined;
  /** Include the files that hold whole outputs. */
  artifacts?: boolean | undefined;
  /** Include the changes to files, with secrets masked. */
  changes?: boolean | undefined;
  /** Told of what the export lacks. */
  onWarning?(message: string): void;
}

export type ImportSessionOptions = ImportOptions;

export interface ImportedSession extends Imported {
  audit_ok: boolean;
}

async function* spanLines(
  engine: LocalEngine,
  reference: string,
  options: ExportSessionOptions,
): AsyncGenerator<string> {
  if (options.artifacts || options.changes)
    throw badInput("spans hold no artifacts and no changes; leave those out, or export the journal");
  const source = await openSource(engine, reference);
  if (source.redacted)
    throw badInput("a redacted export lacks the names of its tools; take the spans from the session");
  const { otlpLines } = await import("../../audit/export/otlp.ts");
  for await (const line of otlpLines(source, engine.host, options.redact ?? false)) yield `${line}\n`;
}

export async function* exportedLines(
  engine: LocalEngine,
  reference: string,
  options: ExportSessionOptions,
): AsyncGenerator<string> {
  checkOptionNames("exportSession", options, ["format", "redact", "artifacts", "changes", "onWarning"]);
  const { redact = false, artifacts = false, onWarning } = options;
  if (options.format === "otlp") return yield* spanLines(engine, reference, options);
  if ((options.format ?? "journal") !== "journal")
    throw badInput('the option format must be "journal" or "otlp"');
  if (redact && artifacts)
    throw badInput("artifacts are text too, so redact leaves them out; give one of the two");
  if (redact && options.changes)
    throw badInput("changes are text too, so redact leaves them out; give one of the two");
  const { store, row } = await engine.find(reference);
  if ((await store.inbox(row.id)).length > 0)
    onWarning?.("the export lacks the messages that the session has yet to read");
  const onMissingArtifact = (name: string) => onWarning?.(`the artifact ${name} is no longer on disk`);
  const source = storedSource(store, row);
  for await (const line of exportLines(source, {
    home: engine.host.home,
    redact,
    artifacts,
    changes: options.changes ? await exportedChanges(source, engine.host) : undefined,
    onMissingArtifact,
  }))
    yield jsonLine(line);
}

export async function auditAndImport(
  engine: LocalEngine,
  file: string,
  options: ImportSessionOptions,
): Promise<ImportedSession> {
  checkOptionNames("importSession", options, ["name", "cwd"]);
  const source = await openExport(file);
  // Anyone can compute a chain, so a whole one does not show that the rules made these records.
  const { ok } = await auditJournal(source);
  return {
    ...(await importSession(engine.host, () => engine.writableStore(), source, options)),
    audit_ok: ok,
  };
}
