// `diff`, `blame` and `undo`.

import { openSource } from "../../audit/open-source.ts";
import { counted } from "../../base/text.ts";
import type { BlameLine } from "../../session/changes/blame.ts";
import { blameFile, undoStored } from "../../session/changes/library.ts";
import { sessionDiff, withChanges } from "../../session/changes/read.ts";
import type { Undone } from "../../session/changes/undo.ts";
import { shownPath } from "../../views/transcript/change-lines.ts";
import { servedSession } from "./live/owner.ts";
import { drained, print, printJson, printStderr } from "./output.ts";
import { patchLines, visible } from "./patch-lines.ts";
import { type JsonFlag, sequenceIn, withEngine, withReadOnlyEngine } from "./sessions.ts";

export interface DiffFlags extends JsonFlag {
  from?: string;
  to?: string;
}

export interface UndoFlags extends JsonFlag {
  to?: string;
  force?: boolean;
}

function optionalSequence(flag: string, text: string | undefined): number | undefined {
  return text === undefined ? undefined : sequenceIn(flag, text);
}

function warn(warnings: readonly string[]): void {
  for (const warning of warnings) printStderr(`! ${warning}`, "warning");
}

export function diffCommand(reference: string, flags: DiffFlags): Promise<number> {
  const range = { from: optionalSequence("--from", flags.from), to: optionalSequence("--to", flags.to) };
  return withReadOnlyEngine(async (engine) =>
    withChanges(await openSource(engine, reference), engine.host.home, async (changes) => {
      const { patch, files, ...remarks } = sessionDiff(changes, range);
      if (flags.json) {
        for (const file of files()) {
          printJson({ type: "file", ...file });
          await drained();
        }
        printJson({ type: "diff", ...remarks });
      } else {
        for (const piece of patch()) {
          if (!process.stdout.isTTY) process.stdout.write(piece);
          else for (const { text, tone } of patchLines(piece)) print(text, tone);
          await drained();
        }
        warn(remarks.warnings);
      }
      return remarks.complete ? 0 : 1;
    }),
  );
}

function authorOf({ session_id, sequence, by, tool_call_id, job_id }: BlameLine, rootId: string): string {
  if (session_id === null) return "";
  const subagent = session_id === rootId ? "" : `${session_id} `;
  const work = tool_call_id ?? job_id ?? (by === "tests" ? "the tests" : "cannot tell which call");
  return `${subagent}${work} (event ${sequence})`;
}

export function blameCommand(reference: string, path: string, { json }: JsonFlag): Promise<number> {
  return withReadOnlyEngine(async (engine) => {
    const source = await openSource(engine, reference);
    const lines = await blameFile(source, engine.host.home, path);
    const authors = lines.map((line) => authorOf(line, source.sessionId));
    const width = authors.reduce((most, { length }) => Math.max(most, length), 0);
    for (const [index, line] of lines.entries()) {
      const number = String(line.line).padStart(String(lines.length).length);
      if (json) printJson({ type: "line", ...line });
      else print(`${authors[index]?.padEnd(width)} ${number} | ${visible(line.text)}`);
      await drained();
    }
    return 0;
  });
}

export function printUndone(session: string, undone: Undone): void {
  const { to, restored, removed, conflicts, failures, redo_to } = undone;
  for (const path of restored) print(`restored ${shownPath(path)}`);
  for (const path of removed) print(`removed  ${shownPath(path)}`);
  for (const path of conflicts) print(`conflict ${shownPath(path)}`, "bad");
  for (const { path, error } of failures) print(`not undone: ${shownPath(path)}: ${error}`, "bad");
  warn(undone.warnings);
  if (conflicts.length > 0)
    print(
      `Nothing was changed: someone else has changed ${counted(conflicts.length, "path")}. --force replaces those changes too, and can be undone.`,
    );
  else if (redo_to !== null) print(`To take this back: lawful undo ${session} --to ${redo_to}`);
  else if (undone.ok) print(`There is nothing to undo${to > 0 ? ` after event ${to}` : ""}.`);
}

export function undoCommand(reference: string, { json, force, to }: UndoFlags): Promise<number> {
  const options = { to: optionalSequence("--to", to), force };
  return withEngine(async (engine) => {
    const { store, row } = await engine.find(reference);
    const served = await servedSession(store, row.id);
    const undone = await (served?.post<Undone>("/undo", options) ??
      undoStored(engine.host, store, row, options));
    if (json) printJson({ type: "undone", session_id: row.id, ...undone });
    else printUndone(row.name ?? row.id, undone);
    return undone.ok ? 0 : 1;
  });
}
