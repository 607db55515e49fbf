import { closeSync, openSync, readSync } from "node:fs";
import { setImmediate as otherWork } from "node:timers/promises";
import * as z from "zod";
import { fits } from "../../model/window.ts";
import { counted, encodingOf } from "../text.ts";
import { existing, findFile } from "./files.ts";
import { specOf, type Tool, validated, type WorkContext } from "./tool.ts";

const DEFAULT_LINES = 2000;
const CHUNK_BYTES = 256 * 1024;
/** Room for the line that says how to go on. */
const FOOTER_BYTES = 80;
const LINE_GOES_ON = "[The line goes on. Read the rest with a command.]";

const Input = z.object({
  path: z.string().min(1),
  offset: z.int().min(0).optional().describe("Lines to skip"),
  limit: z.int().min(1).optional().describe(`Lines to read, ${DEFAULT_LINES} by default`),
});

/** A file's lines, without their ends, each cut at `longest` so that memory stays flat. */
async function* linesOf(
  file: string,
  size: number,
  longest: number,
  context: WorkContext,
): AsyncGenerator<string[]> {
  // Most files are one chunk, and a direct read costs far less than four trips to the thread pool.
  const descriptor = openSync(file, "r");
  try {
    // Files under /proc give their size as 0.
    const buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, Math.max(size, 4096)));
    let decoder: InstanceType<typeof TextDecoder> | undefined;
    let unfinished = "";
    for (;;) {
      context.signal.throwIfAborted();
      const bytes = buffer.subarray(0, readSync(descriptor, buffer));
      if (decoder === undefined && encodingOf(bytes) === "utf-8" && bytes.subarray(0, 8192).includes(0)) {
        throw new Error(`This is a binary file of ${counted(size, "byte")}. Inspect it with a command.`);
      }
      decoder ??= new TextDecoder(encodingOf(bytes));
      const lines = (unfinished + decoder.decode(bytes, { stream: bytes.length > 0 })).split(/\r?\n/);
      unfinished = (lines.pop() ?? "").slice(0, longest);
      yield lines;
      if (bytes.length === 0) break;
      if (bytes.length === buffer.length) await otherWork();
    }
    if (unfinished !== "") yield [unfinished];
  } finally {
    closeSync(descriptor);
  }
}

/** A line that would fill the window alone is cut here, so that the way to the next page still fits. */
function numberedLine(number: number, line: string, windowBytes: number): string {
  const whole = `${number}|${line}\n`;
  const room = Math.max(windowBytes - FOOTER_BYTES, FOOTER_BYTES);
  if (Buffer.byteLength(whole) <= room) return whole;
  const { read } = new TextEncoder().encodeInto(whole, new Uint8Array(room - LINE_GOES_ON.length - 1));
  return `${whole.slice(0, read)}${LINE_GOES_ON}\n`;
}

export const readFile: Tool = {
  spec: specOf("read_file", "Read a text file as numbered lines, a page at a time.", Input),
  traits: {
    name: "read_file",
    replay: "safe",
    readOnly: true,
    detaches: false,
    truncation: { bytes: null, lines: null, keep: "head" },
  },

  async run(input, context) {
    const { path, offset = 0, limit = DEFAULT_LINES } = await validated(Input, input);
    const { real: absolute, stats } = existing(path, findFile("read", path, context), context);
    const page: string[] = [];
    let pageBytes = 0;
    let number = 0;

    for await (const lines of linesOf(absolute, stats.size, context.limits.bytes + FOOTER_BYTES, context)) {
      for (const line of lines) {
        if (++number <= offset) continue;
        const numbered = numberedLine(number, line, context.limits.bytes);
        pageBytes += Buffer.byteLength(numbered);
        // The page ends before the window would cut it, so that the next page starts at the right line.
        const overflows = page.length > 0 && !fits(context.limits, pageBytes + FOOTER_BYTES, page.length + 2);
        if (page.length === limit || overflows) {
          context.output(`${page.join("")}[The file goes on. Read the rest with offset ${number - 1}.]`);
          return null;
        }
        page.push(numbered);
      }
    }
    context.output(page.length > 0 ? page.join("") : `[The file has ${counted(number, "line")}.]`);
    return null;
  },
};
