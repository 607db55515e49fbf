// Who hears a kernel: the running cell, or else a running remote call. What comes when neither runs is
// kept, within bounds, for the next.
import type { FrameFacts, LineFacts } from "../../../model/python/frames.ts";
import { LF } from "../../adapters/process/newlines.ts";
import { counted } from "../../base/text.ts";
import type { WorkContext } from "../../core/tool.ts";
import { showImage } from "../files/read/image.ts";

const MAX_KEPT_BYTES = 8192;
const MAX_KEPT_REPORTS = 100;

type Report = (context: WorkContext) => void;

export class OutputRouter {
  #cell: WorkContext | null = null;
  readonly #calls = new Set<WorkContext>();
  #endsInLine = false;
  #output = Buffer.alloc(0);
  #droppedBytes = 0;
  #reports: Report[] = [];
  #droppedReports = 0;
  #fault: LineFacts | null = null;

  seatCell(context: WorkContext): void {
    this.#cell = context;
    this.#endsInLine = false;
    if (this.#output.length > 0) {
      const dropped = this.#droppedBytes > 0 ? `, less its first ${counted(this.#droppedBytes, "byte")}` : "";
      this.say(`[Printed since the last cell${dropped}:]\n`);
      this.output(this.#output);
      this.say("[This cell:]\n");
      [this.#output, this.#droppedBytes] = [Buffer.alloc(0), 0];
    }
    this.#catchUp(context);
  }

  seatCall(context: WorkContext): void {
    this.#calls.add(context);
    this.#catchUp(context);
  }

  dismiss(context: WorkContext): void {
    if (this.#cell === context) this.#cell = null;
    this.#calls.delete(context);
  }

  #catchUp(context: WorkContext): void {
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
      this.#endsInLine = bytes.at(-1) !== LF;
      return;
    }
    const all = Buffer.concat([this.#output, bytes]);
    this.#output = Buffer.from(all.subarray(-MAX_KEPT_BYTES));
    this.#droppedBytes += all.length - this.#output.length;
  }

  /** Output that starts on a line of its own. */
  say(text: string): void {
    if (text !== "") this.output(Buffer.from(this.#endsInLine ? `\n${text}` : text));
  }

  image(bytes: Buffer): void {
    if (this.#cell === null) this.warn("An image that was displayed outside a cell is not shown.");
    else
      this.say(`${showImage(bytes, this.#cell) ?? "[Not shown: it is no PNG, JPEG, GIF or WebP image.]"}\n`);
  }

  #report(report: Report): void {
    const [context] = this.#cell === null ? this.#calls : [this.#cell];
    if (context !== undefined) report(context);
    else if (this.#reports.length < MAX_KEPT_REPORTS) this.#reports.push(report);
    else this.#droppedReports += 1;
  }

  /** Outside a cell the model would see nothing of the report, so it stays in the mail. */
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

  /** It fails every call in flight, so each is told. */
  fault(facts: LineFacts): void {
    const contexts = this.#cell === null ? [...this.#calls] : [this.#cell, ...this.#calls];
    for (const context of contexts) context.frameRejected(facts);
    if (contexts.length === 0) this.#fault = facts;
  }
}
