import { type Audit, replay as replaySource } from "../audit/replay.ts";
import { counted } from "../text.ts";
import { print, printJson } from "./output.ts";
import { type JsonFlag, withEngine } from "./stored.ts";
import { openSource } from "./transfer.ts";

function printAudit({ ok, records, events, findings }: Audit): void {
  for (const { sequence, kind, rule, message } of findings) {
    const tone = kind === "rules_changed" ? "warning" : "bad";
    print(`event ${sequence}: ${kind}${rule === undefined ? "" : ` (rule ${rule})`}: ${message}`, tone);
  }
  const checked = `${counted(records, "record")} and ${counted(events, "event")}`;
  if (!ok) print(`Audit failed, after ${checked}.`, "bad");
  else if (findings.length > 0)
    print(`Audit passed: ${checked} are intact. Today's rules decide some otherwise.`, "good");
  else print(`Audit passed: ${checked}. The chain is whole, and the rules derive every decision.`, "good");
}

export function replay(reference: string, { json }: JsonFlag): Promise<number> {
  return withEngine(async (engine) => {
    const source = await openSource(engine, reference);
    const audit = await replaySource(source);
    if (json) printJson(audit);
    else printAudit(audit);
    return audit.ok ? 0 : 1;
  });
}
