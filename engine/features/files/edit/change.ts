// Writes and edits, as data. Bad input and failed writes are thrown, with what to do next.

import { decodeText } from "../../../base/decode.ts";
import { checkWriteHoldsNoMask } from "../../calls/mask-guard.ts";
import type { FileContext } from "../context.ts";
import { existing, findFile } from "../files.ts";
import { isNotebook, kindOf } from "../read/kinds.ts";
import { lineAt, startsOf } from "./matches.ts";
import type { NearMiss } from "./near-miss.ts";
import { rewritten } from "./rewrite.ts";
import { spliced } from "./splice.ts";
import { MAX_FILE_BYTES, openTarget, type Written } from "./target.ts";
import { readText, withPlainBreaks } from "./text-file.ts";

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

export type FailedEdit =
  | { kind: "no_change" }
  | { kind: "empty_file" }
  | { kind: "no_match"; near: NearMiss }
  /** `lines` are those of the first few. Counting stops at a bound, and then `more` is true. */
  | { kind: "ambiguous"; count: number; more: boolean; lines: number[] }
  | { kind: "ambiguous_cells"; count: number; cells: number[] };

/** `place` is that of the first match, such as "line 3" or "cell 2". */
type EditOutcome = FailedEdit | ({ kind: "edited"; replacements: number; place: string } & Written);

function checkWellFormed(argument: string, text: string): void {
  if (text.isWellFormed()) return;
  throw new Error(
    `${argument} holds half of a surrogate pair, which no text file can. Send whole characters.`,
  );
}

function checkSize(replacements: number, replacement: string): void {
  if (replacements > MAX_REPLACEMENTS || replacements * replacement.length > MAX_FILE_BYTES)
    throw new Error("That is over a million replacements, or 64 MiB of new text. Make them with a command.");
}

/** Matches that overlap are as ambiguous as any others. */
function ambiguity(shown: string, sought: string): FailedEdit | null {
  const starts = startsOf(shown, sought, { most: MATCHES_COUNTED + 1, overlapping: true });
  if (starts.length <= 1) return null;
  const lines = new Set(starts.slice(0, MATCHES_PLACED).map((start) => lineAt(shown, start)));
  const count = Math.min(starts.length, MATCHES_COUNTED);
  return { kind: "ambiguous", count, more: starts.length > count, lines: [...lines] };
}

export async function applyEdit(edit: Edit, context: FileContext): Promise<EditOutcome> {
  const { path } = edit;
  const file = existing(path, await findFile("write", path, context), context);
  if (edit.oldText === "")
    throw new Error(
      "old_text is empty. To insert, match the text beside the place and repeat it in new_text.",
    );
  checkWellFormed("old_text", edit.oldText);
  checkWellFormed("new_text", edit.newText);
  if (file.stats.size > MAX_FILE_BYTES) throw new Error(`${path} is over 64 MiB. Edit it with a command.`);

  const target = await openTarget(
    file,
    { name: path, action: "edit", expectedHash: edit.expectedHash },
    context,
  );
  const text = readText(target.before, kindOf(file.real).type === "log");
  if (text === null)
    throw new Error(
      `${path} is a binary file, or in an encoding that is not read. Change it with a command.`,
    );
  if (text.shown === "") return { kind: "empty_file" };

  const sought = withPlainBreaks(edit.oldText, text.terminator);
  const replacement = withPlainBreaks(edit.newText, text.terminator);
  if (sought === replacement) return { kind: "no_change" };
  // A mask in old_text cannot match the secret that it stands for, and the model should hear why.
  await checkWriteHoldsNoMask(`${sought}\n${replacement}`, context, () => ({
    before: text.shown,
    after: text.shown.replaceAll(sought, () => replacement),
  }));
  const notebook = isNotebook(file.real) ? await import("./notebook.ts") : null;
  const inCells = notebook?.editCells(text.shown, sought, replacement, {
    all: edit.replaceAll === true,
    checkSize,
  });
  if (inCells) {
    const { json, cells } = inCells;
    if (json === null)
      return {
        kind: "ambiguous_cells",
        count: cells.length,
        cells: [...new Set(cells)].slice(0, MATCHES_PLACED),
      };
    const written = await target.replace(rewritten(json, target.before, false).bytes);
    return { kind: "edited", replacements: cells.length, place: `cell ${cells[0]}`, ...written };
  }

  const starts = startsOf(text.shown, sought, { most: edit.replaceAll ? MAX_REPLACEMENTS + 1 : 1 });
  if (starts[0] === undefined) {
    const { nearMiss } = await import("./near-miss.ts");
    return { kind: "no_match", near: nearMiss(notebook?.asShown(text.shown) ?? text.shown, sought) };
  }
  const ambiguous = edit.replaceAll ? null : ambiguity(text.shown, sought);
  if (ambiguous !== null) return ambiguous;
  checkSize(starts.length, replacement);

  const after = spliced(text, { starts, length: sought.length, text: replacement });
  notebook?.checkStaysNotebook(path, text.shown, decodeText(after));
  const written = await target.replace(after);
  return {
    kind: "edited",
    replacements: starts.length,
    place: `line ${lineAt(text.shown, starts[0])}`,
    ...written,
  };
}

/** `kept` names what the file had, such as CRLF line ends, and `content` has been given. */
export async function writeWhole(
  path: string,
  content: string,
  context: FileContext,
): Promise<Written & { kept: string[] }> {
  const file = await findFile("write", path, context);
  checkWellFormed("content", content);
  const target = await openTarget(file, { name: path, action: "write" }, context);
  await checkWriteHoldsNoMask(content, context, () => ({
    before: decodeText(target.before),
    after: content,
  }));
  const { bytes, kept } = rewritten(content, target.before, kindOf(file.real).type === "log");
  if (isNotebook(file.real))
    (await import("./notebook.ts")).checkStaysNotebook(path, decodeText(target.before), decodeText(bytes));
  return { ...(await target.replace(bytes)), kept };
}
