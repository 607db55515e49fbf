// `export` and `import`, and the choice between a session and an exported file.
import { existsSync } from "node:fs";
import { openExport } from "../../adapters/export/export-file.ts";
import { exportLines } from "../../audit/export/export.ts";
import { directoryProblem } from "../../base/directory.ts";
import { badInput, LawfulError } from "../../base/errors.ts";
import { counted, oneLine } from "../../base/text.ts";
import { type JournalSource, storedSource } from "../../core/source.ts";
import type { LocalEngine } from "../../session/engine.ts";
import { type Imported, type ImportOptions, importSession } from "../../session/import/import.ts";
import { drained, print, printJson, printStderr } from "./output.ts";
import { type JsonFlag, withEngine, withReadOnlyEngine } from "./sessions.ts";

export interface ExportFlags {
  redact?: boolean;
  artifacts?: boolean;
}

/** A file wins if its name has a dot or a slash. Otherwise a session of that name does. */
export async function openSource(engine: LocalEngine, reference: string): Promise<JournalSource> {
  const looksLikeFile = /[./]/.test(reference);
  if (looksLikeFile && existsSync(reference)) return openExport(reference);
  try {
    const { store, row } = await engine.find(reference);
    return storedSource(store, row);
  } catch (error) {
    const isUnknown = error instanceof LawfulError && error.code === "bad_input";
    if (isUnknown && (looksLikeFile || existsSync(reference))) return openExport(reference);
    throw error;
  }
}

export function exportSession(
  reference: string,
  { redact = false, artifacts = false }: ExportFlags,
): Promise<number> {
  if (redact && artifacts)
    throw badInput("artifacts are text too, so --redact leaves them out; give one of the two flags");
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
    for await (const line of exportLines(storedSource(store, row), {
      home: engine.host.home,
      redact,
      artifacts,
      onMissingArtifact,
    })) {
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
    const source = await openExport(file);
    // Anyone can compute a chain, so a whole one does not show that the rules made these records.
    const { ok } = await (await import("../../audit/replay.ts")).auditJournal(source);
    const imported = await importSession(engine.host, () => engine.writableStore(), source, { name, cwd });
    if (json) {
      printJson({ type: "imported", ...imported, audit_ok: ok });
      return 0;
    }
    const { session_id, records, model, children } = imported;
    print(oneLine(`Imported ${session_id}, with ${counted(records, "record")}. Its model is ${model}.`));
    if (children !== undefined) {
      const models = [...new Set(children.map((child) => child.model))].join(", ");
      print(oneLine(`Children imported with it: ${children.length}, on ${models}.`));
    }
    for (const warning of warningsAbout(imported, ok)) printStderr(`! ${oneLine(warning)}`, "warning");
    return 0;
  });
}
