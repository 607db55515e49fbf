// Writes and edits, as data. Bad input and failed writes are thrown, with what to do next.
import { hash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { editIsStale } from "../../../model/edit.ts";
import { existing, type FoundFile, findFile, knownAs } from "../files.ts";
import { kindOf } from "../read/kinds.ts";
import type { WorkContext } from "../tool.ts";
import { lineAt, startsOf } from "./matches.ts";
import type { NearMiss } from "./near-miss.ts";
import { save } from "./save.ts";
import { spliced } from "./splice.ts";
import { readText, withPlainBreaks } from "./text-file.ts";

const MAX_FILE_BYTES = 64 * 1024 * 1024;
const MAX_REPLACEMENTS = 1_000_000;
const MATCHES_COUNTED = 1000;
const MATCHES_PLACED = 10;

interface Edit {
  path: string;
  oldText: string;
  newText: string;
  /** 64 hex digits, with or without "sha256:". */
  expectedHash?: string;
  replaceAll?: boolean;
}

interface Written {
  file: FoundFile;
  /** "sha256:" and 64 hex digits, of the bytes now in the file. */
  hash: string;
  bytes: number;
}

export type FailedEdit =
  | { kind: "stale" }
  | { kind: "no_change" }
  | { kind: "empty_file" }
  | { kind: "no_match"; near: NearMiss }
  /** `lines` are those of the first few. Counting stops at a bound, and then `more` is true. */
  | { kind: "ambiguous"; count: number; more: boolean; lines: number[] };

type EditOutcome = FailedEdit | ({ kind: "edited"; replacements: number; line: number } & Written);

class ChangedMeanwhile extends Error {}

function hashOf(bytes: Buffer): string {
  return `sha256:${hash("sha256", bytes)}`;
}

function checkWellFormed(argument: string, text: string): void {
  if (text.isWellFormed()) return;
  throw new Error(
    `${argument} holds half of a surrogate pair, which no text file can. Send whole characters.`,
  );
}

function spelledInFull(given: string | undefined): string | null {
  return given?.toLowerCase().replace(/^(sha256:)?/, "sha256:") ?? null;
}

function stillHolds(real: string, bytes: Buffer): boolean {
  const now = statSync(real, { throwIfNoEntry: false });
  return now?.isFile() === true && now.size === bytes.length && readFileSync(real).equals(bytes);
}

/** Matches that overlap are as ambiguous as any others. */
function ambiguity(shown: string, sought: string): FailedEdit | null {
  const starts = startsOf(shown, sought, { most: MATCHES_COUNTED + 1, overlapping: true });
  if (starts.length <= 1) return null;
  const lines = new Set(starts.slice(0, MATCHES_PLACED).map((start) => lineAt(shown, start)));
  const count = Math.min(starts.length, MATCHES_COUNTED);
  return { kind: "ambiguous", count, more: starts.length > count, lines: [...lines] };
}

export async function applyEdit(edit: Edit, context: WorkContext): Promise<EditOutcome> {
  const { path } = edit;
  const file = existing(path, await findFile("write", path, context), context);
  if (edit.oldText === "")
    throw new Error(
      "old_text is empty. To insert, match the text beside the place and repeat it in new_text.",
    );
  checkWellFormed("old_text", edit.oldText);
  checkWellFormed("new_text", edit.newText);
  if (file.stats.size > MAX_FILE_BYTES) throw new Error(`${path} is over 64 MiB. Edit it with a command.`);

  const before = await readFile(file.real);
  const text = readText(before, kindOf(file.real).type === "log");
  if (text === null)
    throw new Error(
      `${path} is a binary file, or in an encoding that is not read. Change it with a command.`,
    );
  const hashes = {
    named: spelledInFull(edit.expectedHash),
    lastSeen: spelledInFull(context.lastSeen(knownAs(file))),
    onDisk: hashOf(before),
  };
  if (editIsStale(hashes)) return { kind: "stale" };
  if (text.shown === "") return { kind: "empty_file" };

  const sought = withPlainBreaks(edit.oldText, text.terminator);
  const replacement = withPlainBreaks(edit.newText, text.terminator);
  if (sought === replacement) return { kind: "no_change" };
  const starts = startsOf(text.shown, sought, { most: edit.replaceAll ? MAX_REPLACEMENTS + 1 : 1 });
  if (starts[0] === undefined) {
    const { nearMiss } = await import("./near-miss.ts");
    return { kind: "no_match", near: nearMiss(text.shown, sought) };
  }
  const ambiguous = edit.replaceAll ? null : ambiguity(text.shown, sought);
  if (ambiguous !== null) return ambiguous;
  if (starts.length > MAX_REPLACEMENTS || starts.length * replacement.length > MAX_FILE_BYTES)
    throw new Error("That is over a million replacements, or 64 MiB of new text. Make them with a command.");

  const after = spliced(text, { starts, length: sought.length, text: replacement });
  try {
    if (file.mounted) {
      if (!(await file.mounted.write(after, hashes.onDisk, context))) return { kind: "stale" };
    } else {
      await save(path, file, after, () => {
        context.signal.throwIfAborted();
        if (!stillHolds(file.real, before)) throw new ChangedMeanwhile();
      });
    }
  } catch (error) {
    if (error instanceof ChangedMeanwhile) return { kind: "stale" };
    throw error;
  }
  const written = { file, hash: hashOf(after), bytes: after.length };
  return { kind: "edited", replacements: starts.length, line: lineAt(text.shown, starts[0]), ...written };
}

export async function writeWhole(path: string, content: string, context: WorkContext): Promise<Written> {
  const file = await findFile("write", path, context);
  checkWellFormed("content", content);
  const bytes = Buffer.from(content);
  if (file.mounted) {
    // Other sessions write here too, so only content that this one has seen is replaced.
    const seen = (file.stats && context.lastSeen(knownAs(file))) ?? null;
    if (!(await file.mounted.write(bytes, seen, context)))
      throw new Error(
        `Nothing was written: ${path} holds content that you have not seen. Read it, then write.`,
      );
  } else {
    await save(path, file, bytes, () => context.signal.throwIfAborted());
  }
  return { file, hash: hashOf(bytes), bytes: bytes.length };
}
