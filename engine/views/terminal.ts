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

/** Text that cannot move a terminal's cursor or change its state. It is safe to apply piece by piece. */
export function sanitizeForTerminal(text: string): string {
  return text.replaceAll("\r", "").replace(CONTROLS, "\uFFFD");
}
