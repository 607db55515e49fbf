// The choice between a stored session and an exported file.
import { existsSync } from "node:fs";
import { openExport } from "../adapters/export/export-file.ts";
import { LawfulError } from "../base/errors.ts";
import { type JournalSource, storedSource } from "../core/source.ts";
import type { LocalEngine } from "../session/engine.ts";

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
