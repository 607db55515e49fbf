// A library session's journal as the audit reads it.

import { type JournalSource, storedSource } from "../../engine/core/source.ts";
import type { LocalEngine } from "../../engine/session/engine.ts";

export async function sourceOf(engine: LocalEngine, name = "main"): Promise<JournalSource> {
  const { store, row } = await engine.find(name);
  return storedSource(store, row);
}

export function withoutTexts(source: JournalSource): JournalSource {
  async function* links() {
    for await (const link of source.links()) yield { ...link, texts: new Map() };
  }
  return { ...source, redacted: true, links };
}
