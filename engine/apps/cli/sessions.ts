// The commands that read or remove stored sessions: `sessions`, `show` and `delete`.

import { ExportFile } from "../../adapters/export/export-file.ts";
import { usingReserve } from "../../adapters/sqlite/reserve.ts";
import { openSource } from "../../audit/open-source.ts";
import { badInput } from "../../base/errors.ts";
import { resolveHome } from "../../base/home.ts";
import type { JournalDamage } from "../../core/chain.ts";
import { storedSource } from "../../core/source.ts";
import { LocalEngine } from "../../session/engine.ts";
import { costInWords, dollars } from "../../views/cost.ts";
import type { JournaledEvent } from "../../views/events.ts";
import { foldLatestTurn, isTurnEnd, NO_TURN, turnResult } from "../../views/result.ts";
import { renderTerminalOutput } from "../../views/terminal.ts";
import { type TranscriptLine, tokens } from "../../views/transcript/line.ts";
import { shortName } from "../../views/transcript/subagent-lines.ts";
import { TreeTranscript } from "../../views/transcript/tree-transcript.ts";
import { type TreeEvent, treeEvents } from "../../views/tree-events.ts";
import { type FilterFlags, filterOf } from "./filter-flags.ts";
import { drained, print, printJson, printStderr, printTable } from "./output.ts";
import { textOf } from "./run-display.ts";

export interface JsonFlag {
  json?: boolean;
}

export function sequenceIn(flag: string, text: string): number {
  if (/^\d+$/.test(text)) return Number(text);
  throw badInput(
    `${flag} takes an event's sequence, as "lawful show" lists them, not ${JSON.stringify(text)}`,
  );
}

type Use = (engine: LocalEngine) => Promise<number>;

export async function withEngine(use: Use, { readsOnly = false } = {}): Promise<number> {
  const engine = new LocalEngine({ readsOnly });
  return use(engine).finally(() => engine.close());
}

/** For a command that works on a read-only home. */
export function withReadOnlyEngine(use: Use): Promise<number> {
  return withEngine(use, { readsOnly: true });
}

/** For a command that makes room, and so works on a full disk. */
export function withReserveSpace(use: Use): Promise<number> {
  return usingReserve(resolveHome(undefined, process.env), () => withEngine(use));
}

export function sessionsCommand({ json, ...flags }: JsonFlag & FilterFlags): Promise<number> {
  return withReadOnlyEngine(async (engine) => {
    const filter = filterOf(flags);
    const all = await engine.sessions(filter);
    if (json) for (const session of all) printJson({ type: "session", ...session });
    else if (all.length === 0 && Object.values(filter).some(Boolean)) printStderr("No session matches.");
    else if (all.length === 0) printStderr('There are no sessions yet. "lawful run" starts one.');
    else {
      const names = new Map(all.map(({ id, name }) => [id, shortName(id, name)]));
      const rows = all.map((it) => [
        it.id,
        it.name ??
          (it.parent_id === undefined
            ? "-"
            : `(child of ${names.get(it.parent_id) ?? shortName(it.parent_id, null)})`),
        it.status,
        `${it.updated_at.slice(0, 19)}Z`,
        it.cost_usd === null ? "-" : dollars(it.cost_usd),
        it.model,
        it.cwd,
      ]);
      printTable([["ID", "NAME", "STATUS", "UPDATED", "COST", "MODEL", "DIRECTORY"], ...rows]);
    }
    return 0;
  });
}

const OUTPUT_LINES_SHOWN = 6;

function outputLine(text: string | undefined): TranscriptLine | null {
  const lines = renderTerminalOutput(text ?? "")
    .trimEnd()
    .split("\n");
  const shown = lines.slice(-OUTPUT_LINES_SHOWN).map((line) => `  ${line.slice(0, 200)}`);
  if (lines.length > shown.length) shown.unshift(`  (${lines.length - shown.length} earlier lines)`);
  return lines.join("") === "" ? null : { tone: "quiet", text: shown.join("\n") };
}

function textLine(event: JournaledEvent): TranscriptLine | null {
  const { type, data } = event;
  if (type === "tool.completed" || type === "job.ended") return outputLine(data.text);
  if (type === "input.message") {
    const images = (data.images ?? []).map((it) => `\n> [Image: ${it.media_type}, ${it.width}x${it.height}]`);
    return { tone: "plain", text: `> ${textOf(data.message).trim()}${images.join("")}` };
  }
  const reply = type === "output.message.completed" ? textOf(data.message).trim() : "";
  return reply === "" ? null : { tone: "plain", text: reply };
}

export function showCommand(
  reference: string,
  { json, follow, diff }: JsonFlag & { follow?: boolean; diff?: boolean },
): Promise<number> {
  if (diff && json)
    throw badInput('--diff is for reading; "lawful diff --json --from N --to N" gives the hunks');
  return withReadOnlyEngine(async (engine) => {
    const source = await openSource(engine, reference);
    const { sessionId: id, name } = source;
    if (source.redacted) throw badInput('a redacted export has no texts to show; "lawful replay" reads it');
    const stored = source instanceof ExportFile ? null : await engine.find(id);
    if (follow && stored === null) throw badInput("an exported file does not grow; leave out --follow");
    const patches = diff
      ? await (await import("./patch-lines.ts")).openPatches(source, engine.host.home)
      : null;
    const moreLines = (event: JournaledEvent) => textLine(event) ?? patches?.lineOf(event) ?? null;
    const transcript = new TreeTranscript();
    let turn = NO_TURN;
    const status = stored === null ? "exported" : await engine.statusOf(stored.store, stored.row);
    if (!json) print(`${id}${name === null ? "" : ` (${name})`}: ${status}`);

    const errors: JournalDamage[] = [];
    async function* events(): AsyncGenerator<TreeEvent> {
      yield* treeEvents(stored ? storedSource(stored.store, stored.row) : source, (_, it) => errors.push(it));
      if (follow && stored)
        yield* (await import("./live/follow.ts")).followSession(stored.store, stored.row, json);
    }
    for await (const { event, own } of events()) {
      await drained();
      if (json) {
        printJson(event);
        continue;
      }
      if (own !== null) turn = foldLatestTurn(turn, [own]);
      const result = own !== null && isTurnEnd(own) ? turnResult(turn, id, "") : null;
      const ending: TranscriptLine | null = result && {
        tone: result.status === "answered" ? "good" : result.status === "waiting" ? "warning" : "bad",
        text: `${result.status}: ${result.message ?? tokens(result.usage)}, ${costInWords(result)}`,
      };
      let margin = String(event.sequence ?? "").padStart(5);
      for (const line of [...transcript.linesOf(event, moreLines), ending]) {
        if (line === null) continue;
        print(`${margin}  ${line.text.replaceAll("\n", "\n       ")}`, line.tone);
        margin = "     ";
      }
    }
    patches?.close();
    // Thrown last, so that one damaged subagent does not hide the others.
    if (errors.length > 0) throw errors[0];
    return 0;
  });
}

export function deleteCommand(reference: string, { json }: JsonFlag): Promise<number> {
  return withReserveSpace(async (engine) => {
    const { id } = (await engine.find(reference)).row;
    await (await import("./live/rewind-and-delete.ts")).deleteAnywhere(engine, id);
    if (json) printJson({ type: "deleted", session_id: id });
    else print(`Deleted ${id}.`);
    return 0;
  });
}
