// `export` and `import`.
import { exportLines } from "../../audit/export/export.ts";
import { directoryProblem } from "../../base/directory.ts";
import { badInput } from "../../base/errors.ts";
import { counted, oneLine } from "../../base/text.ts";
import { storedSource } from "../../core/source.ts";
import type { Imported, ImportOptions } from "../../session/import/import.ts";
import { drained, print, printJson, printStderr } from "./output.ts";
import { type JsonFlag, withEngine, withReadOnlyEngine } from "./sessions.ts";

export interface ExportFlags {
  format?: "journal" | "otlp";
  redact?: boolean;
  artifacts?: boolean;
  changes?: boolean;
}

function exportSpans(reference: string, options: ExportFlags): Promise<number> {
  return withReadOnlyEngine(async (engine) => {
    const { exportedLines } = await import("../library/transfer.ts");
    for await (const line of exportedLines(engine, reference, options)) {
      process.stdout.write(line);
      await drained();
    }
    return 0;
  });
}

export function exportSession(
  reference: string,
  { format, redact = false, artifacts = false, changes: withChanges = false }: ExportFlags,
): Promise<number> {
  if (format === "otlp") return exportSpans(reference, { format, redact, artifacts, changes: withChanges });
  if (redact && artifacts)
    throw badInput("artifacts are text too, so --redact leaves them out; give one of the two flags");
  if (redact && withChanges)
    throw badInput("changes are text too, so --redact leaves them out; give one of the two flags");
  return withReadOnlyEngine(async (engine) => {
    const { store, row } = await engine.find(reference);
    const onMissingArtifact = (name: string): void =>
      printStderr(`! the artifact ${name} is no longer on disk`, "warning");
    const { length: waiting } = await store.inbox(row.id);
    if (waiting > 0)
      printStderr(
        `! an export lacks what the session has yet to read: ${counted(waiting, "message")}; resume it first`,
        "warning",
      );
    const source = storedSource(store, row);
    const changes = withChanges
      ? await (await import("../../audit/export/changes.ts")).exportedChanges(source, engine.host)
      : undefined;
    const options = { home: engine.host.home, redact, artifacts, changes, onMissingArtifact };
    for await (const line of exportLines(source, options)) {
      printJson(line);
      await drained();
    }
    return 0;
  });
}

function warningsAbout(
  { session_id, cwd, dropped_settings: dropped, children = [] }: Imported,
  auditOk: boolean,
): string[] {
  const problem = directoryProblem(cwd);
  return [
    dropped.length > 0 && `left out, as an export is not trusted: ${dropped.join(", ")}`,
    ...children.map(
      (child) =>
        child.cancelled &&
        `the subagent ${child.session_id} is cancelled: it was working in a private copy, which an export does not include`,
    ),
    !auditOk && `its chain is whole, but it fails its audit; see "lawful replay ${session_id}"`,
    problem !== null && `${problem}; to resume it, delete it and import it again with --cwd`,
  ].filter((warning) => warning !== false);
}

export function importFile(file: string, { json, name, cwd }: JsonFlag & ImportOptions): Promise<number> {
  return withEngine(async (engine) => {
    const imported = await (await import("../library/transfer.ts")).auditAndImport(engine, file, {
      name,
      cwd,
    });
    if (json) {
      printJson({ type: "imported", ...imported });
      return 0;
    }
    const { session_id, records, model, children } = imported;
    print(oneLine(`Imported ${session_id}, with ${counted(records, "record")}. Its model is ${model}.`));
    if (children !== undefined) {
      const models = [...new Set(children.map((child) => child.model))].join(", ");
      print(oneLine(`Children imported with it: ${children.length}, on ${models}.`));
    }
    for (const warning of warningsAbout(imported, imported.audit_ok))
      printStderr(`! ${oneLine(warning)}`, "warning");
    return 0;
  });
}
