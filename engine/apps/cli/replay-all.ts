// `replay --all`: audits every stored session.
import { auditAll, type SessionAudit } from "../../audit/replay-all.ts";
import { counted } from "../../base/text.ts";
import { type FilterFlags, filterOf } from "./filter-flags.ts";
import { drained, print, printJson, printStderr } from "./output.ts";
import { ProgressLine } from "./progress.ts";
import { auditOptionsOf, type ReplayFlags } from "./replay.ts";
import { withReadOnlyEngine } from "./sessions.ts";

const FINDINGS_SHOWN = 3;

function printFailure({
  session_id: id,
  name,
  verdict,
  findings,
  undetermined,
  unlisted,
}: SessionAudit): void {
  print(`${name === null ? id : `${id} (${name})`}: ${verdict.replaceAll("_", " ")}`, "bad");
  const all = [...findings, ...undetermined];
  for (const { sequence, message } of all.slice(0, FINDINGS_SHOWN)) print(`  event ${sequence}: ${message}`);
  const more = Math.max(all.length - FINDINGS_SHOWN, 0) + unlisted.findings + unlisted.undetermined;
  if (more > 0) print(`  … and ${more} more`, "quiet");
}

export function replayAllCommand(flags: ReplayFlags & FilterFlags): Promise<number> {
  return withReadOnlyEngine(async (engine) => {
    const progress = new ProgressLine("Auditing sessions");
    const counts = { all: 0, failed: 0, inPart: 0 };
    const sessionsByLaw = new Map<string, number>();
    try {
      for await (const audit of auditAll(
        engine,
        filterOf(flags),
        await auditOptionsOf(flags),
        progress.show,
      )) {
        counts.all += 1;
        counts.failed += Number(!audit.ok);
        counts.inPart += Number(audit.verdict === "passed_in_part");
        for (const law of new Set(audit.findings.flatMap(({ law }) => law ?? [])))
          sessionsByLaw.set(law, (sessionsByLaw.get(law) ?? 0) + 1);
        if (flags.json || !audit.ok) progress.clear();
        if (flags.json) printJson(audit);
        else if (!audit.ok) printFailure(audit);
        await drained();
      }
    } finally {
      progress.clear();
    }

    if (counts.all === 0) printStderr("There is no session to audit.", "warning");
    else if (!flags.json) {
      for (const [law, count] of sessionsByLaw)
        print(`${law}: broken in ${counted(count, "session")}`, "bad");
      const inPart = counts.inPart > 0 ? ` (${counts.inPart} with parts that could not be checked)` : "";
      const passed = `${counts.all - counts.failed} of ${counted(counts.all, "session")} passed${inPart}.`;
      print(passed, counts.failed > 0 ? "bad" : "good");
    }
    return counts.failed > 0 ? 1 : 0;
  });
}
