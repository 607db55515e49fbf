// What the command writes. Text from a model or a tool passes through here, and so reaches no terminal
// as a control sequence.

import { styleText } from "node:util";
import { jsonLine } from "../../base/json-line.ts";
import type { SessionEvent } from "../../views/events.ts";
import { sanitizeForTerminal } from "../../views/terminal.ts";
import type { TranscriptLine } from "../../views/transcript/line.ts";

const COLOURS = { quiet: "dim", good: "green", bad: "red", warning: "yellow" } as const;

const MAX_BACKLOG = 256 * 1024;

export function printJson(value: unknown): void {
  process.stdout.write(jsonLine(value));
}

/** A command can print without end, so a reader that has fallen behind misses its progress. */
export function printEvent(event: SessionEvent): void {
  if (event.type !== "tool.progress" || process.stdout.writableLength < MAX_BACKLOG) printJson(event);
}

function printLine(stream: NodeJS.WriteStream, { tone, text }: TranscriptLine): void {
  const coloured = tone !== "plain" && stream.isTTY && stream.hasColors();
  const safe = sanitizeForTerminal(text);
  stream.write(`${coloured ? styleText(COLOURS[tone], safe) : safe}\n`);
}

export function print(text: string, tone: TranscriptLine["tone"] = "plain"): void {
  printLine(process.stdout, { tone, text });
}

export function printStderr(text: string, tone: TranscriptLine["tone"] = "plain"): void {
  printLine(process.stderr, { tone, text });
}

export function printTable(rows: string[][]): void {
  const widthOf = (column: number): number =>
    rows.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0);
  const widths = (rows[0] ?? []).map((_, column) => widthOf(column));
  for (const row of rows) {
    const cells = row.map((cell, column) => cell.padEnd(widths[column] ?? 0));
    print(cells.join("  ").trimEnd());
  }
}

/** Waits for a slow reader, so that a long listing is not held in memory. */
export async function drained(): Promise<void> {
  if (process.stdout.writableNeedDrain) await flushed(process.stdout);
}

/** Waits one more tick, since a stream emits an error after it calls back. */
export function flushed(stream: NodeJS.WriteStream): Promise<void> {
  return new Promise((resolve) => stream.write("", () => setImmediate(resolve)));
}
