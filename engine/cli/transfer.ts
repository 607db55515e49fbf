// `export` and `import`, and the choice between a session and an exported file.
import { existsSync } from "node:fs";
import type { LocalEngine } from "../engine.ts";
import { badInput, LawfulError } from "../errors.ts";
import { type JournalSource, storedSource } from "../journal/source.ts";
import { counted } from "../text.ts";
import { exportLines } from "../transfer/export.ts";
import { openExport } from "../transfer/export-file.ts";
import { type ImportOptions, importSession } from "../transfer/import.ts";
import { drained, print, printAside, printJson } from "./output.ts";
import { type JsonFlag, withEngine } from "./stored.ts";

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
  return withEngine(async (engine) => {
    const { store, row } = await engine.find(reference);
    const onMissingArtifact = (name: string): void =>
      printAside(`! the artifact ${name} is no longer on disk`, "warning");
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

export function importFile(file: string, { json, name, cwd }: JsonFlag & ImportOptions): Promise<number> {
  return withEngine(async (engine) => {
    const imported = await importSession(engine.host, () => engine.writableStore(), await openExport(file), {
      name,
      cwd,
    });
    const { session_id, records, dropped_settings: dropped } = imported;
    if (json) printJson({ type: "imported", ...imported });
    else print(`Imported ${session_id}, with ${counted(records, "record")}.`);
    if (!json && dropped.length > 0)
      printAside(`! left out, as an export is not trusted: ${dropped.join(", ")}`, "warning");
    return 0;
  });
}
