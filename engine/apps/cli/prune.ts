// `lawful prune`.

import type { PruneObstacle } from "../../../model/hosting/pruning.ts";
import { counted } from "../../base/text.ts";
import type { PruneOptions, PruneReport } from "../../session/prune/report.ts";
import { size } from "../../views/format.ts";
import { millisecondsIn } from "./age.ts";
import { print, printJson } from "./output.ts";
import { type JsonFlag, withReserveSpace } from "./sessions.ts";

export interface PruneFlags extends JsonFlag, Omit<PruneOptions, "olderThanMs"> {
  olderThan: string;
}

const REASONS: Record<PruneObstacle, string> = {
  open: "it is open",
  lodged: "a server will resume it; --include-unfinished removes it too",
  unfinished: "it is unfinished; resume it, or add --include-unfinished",
  unmerged: "it has unmerged work; save what you want of it, then add --include-unmerged",
  worked_in: "a session that stays works in one of its subagents' directories",
};

function labelOf({ session_id: id, name }: { session_id: string; name: string | null }): string {
  return name === null ? id : `${id} (${name})`;
}

function printReport(report: PruneReport, { dryRun, artifactsOnly }: PruneFlags): void {
  const verb = dryRun ? "Would remove" : "Removed";
  for (const tree of report.pruned) {
    const what = `${artifactsOnly ? "the artifacts of " : ""}${labelOf(tree)}`;
    print(`${verb} ${what}: ${counted(tree.sessions, "session")}, ${size(tree.bytes)}`);
  }
  for (const { path, bytes } of report.leftovers) print(`${verb} the leftover ${path}: ${size(bytes)}`);
  for (const tree of report.kept) {
    print(`Kept ${labelOf(tree)}: ${REASONS[tree.reason]}`, "warning");
    for (const path of tree.paths) print(`  unmerged: ${path}`);
  }
  if (report.journal_note !== undefined)
    print(`The journal was not shrunk: ${report.journal_note}`, "warning");
  if (report.checkpoint_note !== undefined)
    print(`The checkpoints were not freed: ${report.checkpoint_note}`, "warning");

  const [freed, ofJournal] = [size(report.freed_bytes), size(report.journal_bytes)];
  if (dryRun) print(`Would free ${freed} of files. Nothing was removed.`);
  else
    print(
      report.journal_bytes > 0 ? `Freed ${freed}, ${ofJournal} of it in the journal.` : `Freed ${freed}.`,
    );
}

export function pruneCommand(flags: PruneFlags): Promise<number> {
  const { olderThan, artifactsOnly, includeUnfinished, includeUnmerged, dryRun = false, json } = flags;
  const olderThanMs = millisecondsIn("--older-than", olderThan);
  return withReserveSpace(async (engine) => {
    const report = await engine.prune({
      olderThanMs,
      artifactsOnly,
      includeUnfinished,
      includeUnmerged,
      dryRun,
    });
    if (json) printJson({ type: "prune", dry_run: dryRun, ...report });
    else printReport(report, flags);
    return 0;
  });
}
