// A Jupyter notebook as text: its cells and their outputs, with a note in place of each picture.
import { stripVTControlCharacters } from "node:util";
import * as z from "zod";
import { isTextTooDeep } from "../../../base/nesting.ts";
import { counted } from "../../../base/text.ts";

const OUTPUT_LINES = 50;
const OUTPUT_CHARACTERS = 4000;
const TEXT_TYPES = ["text/plain", "text/markdown"];

/** The format allows a text as one string, or as its lines. */
const Text = z.union([z.string(), z.array(z.string()).transform((lines) => lines.join(""))]);
const Bundle = z.record(z.string(), z.unknown());
const Output = z.object({
  text: Text.optional(),
  data: Bundle.optional(),
  ename: z.string().optional(),
  evalue: z.string().optional(),
  traceback: z.array(z.string()).optional(),
});
const Cell = z.object({
  cell_type: z.string(),
  source: Text,
  outputs: z.array(Output).nullish(),
  attachments: Bundle.nullish(),
});
const Notebook = z.object({ cells: z.array(Cell) });
type Notebook = z.infer<typeof Notebook>;

/** Null unless `json` is a notebook of format 4. */
export function parseNotebook(json: string): Notebook | null {
  try {
    return isTextTooDeep(json) ? null : Notebook.parse(JSON.parse(json));
  } catch {
    return null;
  }
}

/** A training log or a large table would push the code off the page. Cuts fall between words, so no key is split. */
function shortened(output: string): string {
  const text = stripVTControlCharacters(output).trimEnd().replace(/\r\n/g, "\n");
  const lines = text.split("\n").map((line) => line.slice(line.lastIndexOf("\r") + 1));
  const whole = lines.join("\n");
  if (lines.length <= OUTPUT_LINES && whole.length <= OUTPUT_CHARACTERS) return whole;
  const [halfLines, half] = [OUTPUT_LINES / 2, OUTPUT_CHARACTERS / 2];
  const [start, end] = [lines.slice(0, halfLines).join("\n"), lines.slice(-halfLines).join("\n")];
  const head = start.length <= half ? start : start.slice(0, half).replace(/(?<![\w-])[\w-]+$/, "");
  const tail = end.length <= half ? end : end.slice(-half).replace(/^[\w-]+/, "");
  const leftOut = whole.length - head.length - tail.length;
  return leftOut <= 0
    ? whole
    : `${head}\n[${counted(leftOut, "character")} left out]\n${tail}`.toWellFormed();
}

function outputOf({ text, data = {}, ename, evalue, traceback }: z.infer<typeof Output>): string[] {
  const textType = TEXT_TYPES.find((type) => type in data);
  const error = ename && (traceback?.join("\n") || `${ename}: ${evalue}`);
  const words = text ?? error ?? Text.safeParse(textType && data[textType]).data;
  const notes = Object.keys(data)
    .filter((type) => type !== textType)
    .map((type) => `[${type.startsWith("image/") ? "A plot or image" : "Output"} (${type}), not shown]`);
  return words ? [shortened(words), ...notes] : notes;
}

function cellOf({ cell_type, source, outputs, attachments }: z.infer<typeof Cell>, index: number): string[] {
  return [
    `[Cell ${index + 1}: ${cell_type}]`,
    source.replace(/(data:[\w/+.-]+;base64,)[\w+/=]{200,}/g, "$1[not shown]").replace(/\n$/, ""),
    ...Object.keys(attachments ?? {}).map((name) => `[Attachment ${JSON.stringify(name)}, not shown]`),
    ...(outputs?.length ? [`[Output of cell ${index + 1}]`, ...outputs.flatMap(outputOf)] : []),
  ];
}

export function notebookText({ cells }: Notebook): string {
  const title = `[A notebook of ${counted(cells.length, "cell")}. edit_file matches a cell's source. For the JSON, set raw.]`;
  return `${[title, ...cells.flatMap(cellOf)].join("\n")}\n`;
}
