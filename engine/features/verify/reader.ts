// Finds TAP and JUnit XML in a stream of bytes that may hold anything else too.
import { stripVTControlCharacters } from "node:util";
import { renderTerminalOutput } from "../../views/terminal.ts";
import { JunitReader } from "./junit.ts";
import { isUsable, joinReports, type TestReport } from "./report.ts";
import { type RunnerTotals, withTotalsOf } from "./runner-totals.ts";
import { TapReader } from "./tap.ts";

/** A longer line is read as TAP only this far, and as XML in pieces. */
const MAX_LINE_LENGTH = 16 * 1024;
const MAX_XML_DOCUMENTS = 1000;
/** How much of an XML document is kept, to be read as other output if the document turns out broken. */
const MAX_HELD_LENGTH = 16 * 1024 * 1024;
const XML_START = /^\s*<(?:\?xml\s|testsuites?(?:[\s>/]|$))/;

export class ReportReader {
  /** What the runners' own summaries add up to. Null if there was none. */
  totals: RunnerTotals | null = null;
  readonly #decoder = new TextDecoder();
  readonly #tap = new TapReader();
  #xml: JunitReader | null = null;
  #xmlDocuments = 0;
  #xmlReport: TestReport | null = null;
  /** The XML that a test may have printed: it is broken, or began inside a TAP document. */
  #doubtfulXml: TestReport | null = null;
  #xmlBeganInTap = false;
  #held: string[] = [];
  #heldLength = 0;
  #pending = "";
  #startsLine = true;

  add(bytes: Uint8Array): void {
    const pieces = (this.#pending + this.#decoder.decode(bytes, { stream: true })).split("\n");
    this.#pending = pieces.pop() ?? "";
    for (const piece of pieces) this.#take(piece, true);
    if (this.#pending.length <= MAX_LINE_LENGTH) return;
    this.#take(this.#pending, false);
    this.#pending = "";
  }

  /** Null if there was no report in it. */
  end(): TestReport | null {
    this.#take(this.#pending + this.#decoder.decode(), true);
    this.#endXml();
    const tap = this.#tap.end(isUsable(this.#xmlReport));
    return joinReports([tap, this.#xmlReport, isUsable(tap) ? null : this.#doubtfulXml]);
  }

  #take(piece: string, endsLine: boolean): void {
    if (this.#xml === null && this.#startsLine) {
      const line = renderTerminalOutput(piece.slice(0, MAX_LINE_LENGTH));
      if (this.#tap.isInYaml || !XML_START.test(line)) this.#takeLine(line);
      else this.#startXml(stripVTControlCharacters(piece).trimStart());
    } else {
      this.#xml?.write(piece);
      if (this.#startsLine) this.#hold(piece.slice(0, MAX_LINE_LENGTH));
    }
    if (endsLine) this.#xml?.write("\n");
    if (this.#xml?.isDone) this.#endXml();
    this.#startsLine = endsLine;
  }

  #takeLine(line: string): void {
    if (!this.#tap.isInYaml) this.totals = withTotalsOf(line, this.totals);
    this.#tap.line(line);
  }

  #hold(line: string): void {
    this.#heldLength += line.length + 1;
    if (this.#heldLength <= MAX_HELD_LENGTH) this.#held.push(line);
  }

  #startXml(text: string): void {
    if (++this.#xmlDocuments > MAX_XML_DOCUMENTS) {
      if (this.#xmlReport) this.#xmlReport.flaw ??= `it has more than ${MAX_XML_DOCUMENTS} XML documents`;
      return;
    }
    this.#xmlBeganInTap = this.#tap.isOpen;
    this.#xml = new JunitReader();
    this.#xml.write(text);
  }

  #endXml(): void {
    const report = this.#xml?.end() ?? null;
    if (report?.flaw) for (const line of this.#held) this.#takeLine(renderTerminalOutput(line));
    if (report?.flaw || this.#xmlBeganInTap) this.#doubtfulXml = joinReports([this.#doubtfulXml, report]);
    else this.#xmlReport = joinReports([this.#xmlReport, report]);
    [this.#xml, this.#held, this.#heldLength] = [null, [], 0];
  }
}
