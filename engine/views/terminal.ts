// Text from commands and models, made safe to display.
import { ESC, ESCAPES } from "../base/escapes.ts";

/** Every control character but tab and LF. */
const CONTROLS = /[^\P{Cc}\t\n]/gu;

/** Progress bars also return to the start of a line with this, in place of a CR. */
const TO_FIRST_COLUMN = new RegExp(`${ESC}\\[[01]?G`, "g");

function lastRedraw(line: string): string {
  return line.split("\r").findLast((redraw) => redraw !== "") ?? "";
}

/** What a terminal would have been left showing: no escapes, and the last redraw of each line. */
export function renderTerminalOutput(output: string): string {
  const plain = output.replace(TO_FIRST_COLUMN, "\r").replace(ESCAPES, "");
  const redrawn = plain.includes("\r") ? plain.split("\n").map(lastRedraw).join("\n") : plain;
  return redrawn.replace(CONTROLS, "\uFFFD");
}

/** Controls, and the characters that reorder text, take no room or pass for a space. */
const HIDDEN = /[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]|[^\P{Zs} ]/gu;

/** For text that a person must read exactly. Nothing is dropped, and each hidden character is shown by its code. */
export function withHiddenShown(text: string): string {
  return text.replace(HIDDEN, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`);
}

/** Text that cannot move a terminal's cursor or change its state. It is safe to apply piece by piece. */
export function sanitizeForTerminal(text: string): string {
  return text.replaceAll("\r", "").replace(CONTROLS, "\uFFFD");
}
