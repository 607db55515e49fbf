// Routes a kernel's output and warnings to the running cell, or else to a running remote call. When neither
// runs, a limited amount is buffered for the next.
import type { FrameFacts, LineFacts } from "../../../model/python/frames.ts";
import { LF } from "../../adapters/process/newlines.ts";
import { counted } from "../../base/text.ts";
import type { WorkContext } from "../../core/tool.ts";
import { showImage } from "../files/read/image.ts";

const MAX_BUFFERED_BYTES = 8192;
const MAX_BUFFERED_REPORTS = 100;

type Report = (context: WorkContext) => void;

export class OutputRouter {
  #cell: WorkContext | null = null;
  readonly #calls = new Set<WorkContext>();
  #isMidLine = false;
  #output = Buffer.alloc(0);
  #droppedBytes = 0;
  #reports: Report[] = [];
  #droppedReports = 0;
  #fault: LineFacts | null = null;

  attachCell(context: WorkContext): void {
    this.#cell = context;
    this.#isMidLine = false;
    if (this.#output.length > 0) {
      const dropped = this.#droppedBytes > 0 ? `, less its first ${counted(this.#droppedBytes, "byte")}` : "";
      this.outputOnNewLine(`[Printed since the last cell${dropped}:]\n`);
      this.output(this.#output);
      this.outputOnNewLine("[This cell:]\n");
      [this.#output, this.#droppedBytes] = [Buffer.alloc(0), 0];
    }
    this.#flushBuffered(context);
  }

  attachCall(context: WorkContext): void {
    this.#calls.add(context);
    this.#flushBuffered(context);
  }

  detach(context: WorkContext): void {
    if (this.#cell === context) this.#cell = null;
    this.#calls.delete(context);
  }

  #flushBuffered(context: WorkContext): void {
    if (this.#fault !== null) context.frameRejected(this.#fault);
    for (const report of this.#reports) report(context);
    if (this.#droppedReports > 0)
      context.diagnostic(`The kernel caused ${counted(this.#droppedReports, "more warning")} between calls.`);
    [this.#reports, this.#droppedReports, this.#fault] = [[], 0, null];
  }

  output(bytes: Buffer): void {
    if (bytes.length === 0) return;
    if (this.#cell !== null) {
      this.#cell.output(bytes);
      this.#isMidLine = bytes.at(-1) !== LF;
      return;
    }
    const all = Buffer.concat([this.#output, bytes]);
    this.#output = Buffer.from(all.subarray(-MAX_BUFFERED_BYTES));
    this.#droppedBytes += all.length - this.#output.length;
  }

  outputOnNewLine(text: string): void {
    if (text !== "") this.output(Buffer.from(this.#isMidLine ? `\n${text}` : text));
  }

  image(bytes: Buffer): void {
    if (this.#cell === null) this.warn("An image that was displayed outside a cell is not shown.");
    else
      this.outputOnNewLine(
        `${showImage(bytes, this.#cell) ?? "[Not shown: it is no PNG, JPEG, GIF or WebP image.]"}\n`,
      );
  }

  #report(report: Report): void {
    const [context] = this.#cell === null ? this.#calls : [this.#cell];
    if (context !== undefined) report(context);
    else if (this.#reports.length < MAX_BUFFERED_REPORTS) this.#reports.push(report);
    else this.#droppedReports += 1;
  }

  /** Marks a subagent's report as delivered. Outside a cell the model would not see it, so it stays pending. */
  collected(job: string): void {
    this.#cell?.collected(job);
  }

  warn(message: string): void {
    this.#report((context) => context.diagnostic(message));
  }

  refusal(facts: FrameFacts, message: string): void {
    this.#report((context) => {
      context.frameRejected(facts);
      context.diagnostic(message);
    });
  }

  /** A protocol fault fails every call in flight, so each records it. */
  fault(facts: LineFacts): void {
    const contexts = this.#cell === null ? [...this.#calls] : [this.#cell, ...this.#calls];
    for (const context of contexts) context.frameRejected(facts);
    if (contexts.length === 0) this.#fault = facts;
  }
}
