// Searches a memory, in a copy that lasts as long as the search.
import fs from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { MemoryMirror } from "../../../features/memories/mirror.ts";
import type { ServerDeps } from "../deps.ts";
import type { GrepRequest } from "./content.ts";
import { filesMatching, type Matches, withSearchSlot } from "./grep.ts";

export function grepMemory(
  { store, stopping }: ServerDeps,
  id: string,
  search: GrepRequest,
): Promise<Matches<unknown>> {
  return withSearchSlot(async () => {
    const scratch = await fs.mkdtemp(path.join(tmpdir(), "lawful-search-"));
    try {
      const folder = path.join(scratch, "files");
      await new MemoryMirror(folder, store.memories).refresh(await store.memories.get(id), "/");
      return await filesMatching({ folder, signal: stopping }, search);
    } finally {
      await fs.rm(scratch, { recursive: true, force: true });
    }
  });
}
