// Applies a write or an edit. Bad input and failed writes throw an error that says what to do next.

import { matchVerdict } from "../../../../model/workspace/edit.ts";
import { decodeText } from "../../../base/decode.ts";
import { checkWriteHoldsNoMask } from "../../calls/mask-guard.ts";
import type { FileContext } from "../context.ts";
import { fileKindOf, isNotebook } from "../read/kinds.ts";
import { requireExisting, resolveFile } from "../resolve.ts";
import { findMatches, lineNumberAt } from "./matches.ts";
import type { NearMiss } from "./near-miss.ts";
import { encodeLikeOriginal } from "./rewrite.ts";
import { applySplice } from "./splice.ts";
import { MAX_EDIT_BYTES, openTarget, type WriteResult } from "./target.ts";
import { decodeTextFile, normalizeLineEnds } from "./text-file.ts";

const MAX_REPLACEMENTS = 1_000_000;
const MATCHES_COUNTED = 1000;
const MATCHES_LISTED = 10;

interface Edit {
  path: string;
  oldText: string;
  newText: string;
  /** 64 hex digits, with or without "sha256:". */
  expectedHash?: string;
  replaceAll?: boolean;
}

export type FailedEdit =
  | { kind: "no_change" }
  | { kind: "empty_file" }
  | { kind: "no_match"; near: NearMiss }
  /** `lines` are those of the first few. Counting stops at a bound, and then `more` is true. */
  | { kind: "ambiguous"; count: number; more: boolean; lines: number[] }
  | { kind: "ambiguous_cells"; count: number; cells: number[] };

/** `location` is that of the first match, such as "line 3" or "cell 2". */
type EditOutcome = FailedEdit | ({ kind: "edited"; replacements: number; location: string } & WriteResult);

function checkWellFormed(argument: string, text: string): void {
  if (text.isWellFormed()) return;
  throw new Error(
    `${argument} holds half of a surrogate pair, which no text file can. Send whole characters.`,
  );
}

function checkSize(replacements: number, replacement: string): void {
  if (replacements > MAX_REPLACEMENTS || replacements * replacement.length > MAX_EDIT_BYTES)
    throw new Error("That is over a million replacements, or 64 MiB of new text. Make them with a command.");
}

/** Where only one match is wanted, overlapping matches are counted too. */
function matchesFor(shown: string, needle: string, replaceAll: boolean): number[] {
  const limit = (replaceAll ? MAX_REPLACEMENTS : MATCHES_COUNTED) + 1;
  return findMatches(shown, needle, { limit, overlapping: !replaceAll });
}

function ambiguity(shown: string, starts: readonly number[]): FailedEdit {
  const lines = new Set(starts.slice(0, MATCHES_LISTED).map((start) => lineNumberAt(shown, start)));
  const count = Math.min(starts.length, MATCHES_COUNTED);
  return { kind: "ambiguous", count, more: starts.length > count, lines: [...lines] };
}

export async function applyEdit(edit: Edit, context: FileContext): Promise<EditOutcome> {
  const { path, replaceAll = false } = edit;
  const file = requireExisting(path, await resolveFile("write", path, context), context);
  if (edit.oldText === "")
    throw new Error(
      "old_text is empty. To insert, match the text beside the place and repeat it in new_text.",
    );
  checkWellFormed("old_text", edit.oldText);
  checkWellFormed("new_text", edit.newText);
  if (file.stats.size > MAX_EDIT_BYTES) throw new Error(`${path} is over 64 MiB. Edit it with a command.`);

  const target = await openTarget(
    file,
    { name: path, action: "edit", expectedHash: edit.expectedHash },
    context,
  );
  const text = decodeTextFile(target.before, fileKindOf(file.real).type === "log");
  if (text === null)
    throw new Error(
      `${path} is a binary file, or in an encoding that is not read. Change it with a command.`,
    );
  if (text.shown === "") return { kind: "empty_file" };

  const needle = normalizeLineEnds(edit.oldText, text.terminator);
  const replacement = normalizeLineEnds(edit.newText, text.terminator);
  if (needle === replacement) return { kind: "no_change" };
  // A masked secret in old_text can never match the real secret, so tell the model why.
  await checkWriteHoldsNoMask(`${needle}\n${replacement}`, context, () => ({
    before: text.shown,
    after: text.shown.replaceAll(needle, () => replacement),
  }));
  const notebook = isNotebook(file.real) ? await import("./notebook.ts") : null;
  const inCells = notebook?.editCells(text.shown, needle, replacement, { replaceAll, checkSize });
  if (inCells) {
    const { json, cells } = inCells;
    if (json === null)
      return {
        kind: "ambiguous_cells",
        count: cells.length,
        cells: [...new Set(cells)].slice(0, MATCHES_LISTED),
      };
    const written = await target.replace(encodeLikeOriginal(json, target.before, false).bytes);
    return { kind: "edited", replacements: cells.length, location: `cell ${cells[0]}`, ...written };
  }

  const starts = matchesFor(text.shown, needle, replaceAll);
  const verdict = matchVerdict(starts.length, replaceAll);
  if (verdict === "no_match") {
    const { findNearMiss } = await import("./near-miss.ts");
    return {
      kind: "no_match",
      near: findNearMiss(notebook?.displayedText(text.shown) ?? text.shown, needle),
    };
  }
  if (verdict === "ambiguous") return ambiguity(text.shown, starts);
  checkSize(starts.length, replacement);

  const after = applySplice(text, { starts, length: needle.length, text: replacement });
  notebook?.checkStaysNotebook(path, text.shown, decodeText(after));
  const written = await target.replace(after);
  return {
    kind: "edited",
    replacements: starts.length,
    location: `line ${lineNumberAt(text.shown, starts[0] ?? 0)}`,
    ...written,
  };
}

/** `kept` lists the properties of the old file that were preserved, such as CRLF line ends. */
export async function writeWholeFile(
  path: string,
  content: string,
  context: FileContext,
): Promise<WriteResult & { kept: string[] }> {
  const file = await resolveFile("write", path, context);
  checkWellFormed("content", content);
  const target = await openTarget(file, { name: path, action: "write" }, context);
  await checkWriteHoldsNoMask(content, context, () => ({
    before: decodeText(target.before),
    after: content,
  }));
  const { bytes, kept } = encodeLikeOriginal(content, target.before, fileKindOf(file.real).type === "log");
  if (isNotebook(file.real))
    (await import("./notebook.ts")).checkStaysNotebook(path, decodeText(target.before), decodeText(bytes));
  return { ...(await target.replace(bytes)), kept };
}
