// `search`: finds a text, a command or a changed path across sessions.
import type { PassageKind } from "../../adapters/sqlite/search-index.ts";
import { type FilterFlags, filterOf } from "./filter-flags.ts";
import { drained, print, printJson, printStderr } from "./output.ts";
import { ProgressLine } from "./progress.ts";
import { type JsonFlag, withReadOnlyEngine } from "./sessions.ts";

export interface SearchFlags extends JsonFlag, FilterFlags {
  in?: string;
  limit?: string;
}

export function searchCommand(text: string, flags: SearchFlags): Promise<number> {
  return withReadOnlyEngine(async (engine) => {
    const progress = new ProgressLine("Indexing sessions");
    const { matches, more, damaged } = await engine
      .search(text, {
        ...filterOf(flags),
        kinds: flags.in?.split(",").map((kind) => kind.trim() as PassageKind),
        limit: flags.limit === undefined ? undefined : Number(flags.limit),
        onProgress: progress.show,
      })
      .finally(() => progress.clear());

    for (const [at, match] of matches.entries()) {
      await drained();
      const { session_id: id, name, sequence, kind } = match;
      if (flags.json) printJson(match);
      else {
        if (id !== matches[at - 1]?.session_id) print(name === null ? id : `${id} (${name})`, "good");
        print(`${String(sequence).padStart(5)}  ${kind.padEnd(7)}  ${match.text}`);
      }
    }
    if (matches.length === 0 && !flags.json) printStderr("No match.");
    if (more)
      printStderr(
        `There are more than ${matches.length} matches. Narrow the search, or raise --limit.`,
        "warning",
      );
    for (const { message } of damaged)
      printStderr(`lawful: searched only up to the damage: ${message}`, "bad");
    return damaged.length > 0 ? 2 : 0;
  });
}
