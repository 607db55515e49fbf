// `rerun`: a recorded run as a regression test.
import { type Rerun, rerun } from "../../audit/rerun/rerun.ts";
import { layerOfFlags } from "../../base/settings/layers.ts";
import { counted } from "../../base/text.ts";
import { LocalEngine } from "../../session/engine.ts";
import { EXIT_CODES, type ExitSignal, SIGNALS } from "./exit-codes.ts";
import { print, printJson, printStderr } from "./output.ts";
import { RunDisplay } from "./run-display.ts";
import type { JsonFlag } from "./sessions.ts";

export interface RerunFlags extends JsonFlag {
  cwd: string;
  strict?: true;
  live?: true;
  laws?: string[];
  set?: string[];
  name?: string;
}

function printRerun({ ok, findings, session_id, calls, not_run }: Rerun): void {
  for (const finding of findings)
    print(`Event ${finding.sequence} of ${finding.session_id}: ${finding.message}`, "bad");
  if (ok) print(`No difference in ${counted(calls, "call")}.`, "good");
  const played = Object.entries(not_run).map(([tool, count]) => `${tool} (${count})`);
  if (played.length > 0) print(`Not run again: ${played.join(", ")}.`);
  print(`The rerun is stored as ${session_id}.`, "quiet");
}

export async function rerunCommand(reference: string, flags: RerunFlags): Promise<number> {
  const { cwd, strict, live, laws, name, json } = flags;
  const settings = layerOfFlags(flags.set ?? []);
  const onNote = (message: string): void => printStderr(`! ${message}`, "warning");
  const engine = new LocalEngine({ ...(!json && { listener: new RunDisplay().see }) });
  const interrupt = new AbortController();
  const { signal } = interrupt;
  for (const each of SIGNALS) process.once(each, () => interrupt.abort(each));
  try {
    const result = await rerun(engine, reference, {
      cwd,
      strict,
      live,
      laws,
      name,
      settings,
      signal,
      onNote,
    });
    if (json) printJson(result);
    else printRerun(result);
    return result.ok ? 0 : 1;
  } catch (error) {
    if (signal.aborted) return EXIT_CODES[signal.reason as ExitSignal];
    throw error;
  } finally {
    await engine.close();
  }
}
