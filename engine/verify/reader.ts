// Finds TAP and JUnit XML in a stream of bytes that may hold anything else too.
import { stripVTControlCharacters } from "node:util";
import { asShown } from "../views/terminal.ts";
import { JunitReader } from "./junit.ts";
import { joined, type Report } from "./report.ts";
import { TapReader } from "./tap.ts";

/** A longer line is read as TAP only this far, and as XML in pieces. */
const MAX_LINE_LENGTH = 16 * 1024;
const MAX_XML_DOCUMENTS = 1000;
const XML_START = /^\s*<(?:\?xml\s|testsuites?(?:[\s>/]|$))/;

export class ReportReader {
  readonly #decoder = new TextDecoder();
  readonly #tap = new TapReader();
  #xml: JunitReader | null = null;
  #xmlDocuments = 0;
  #xmlReport: Report | null = null;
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
  end(): Report | null {
    this.#take(this.#pending + this.#decoder.decode(), true);
    this.#endXml();
    return joined([this.#tap.end(), this.#xmlReport]);
  }

  #take(piece: string, endsLine: boolean): void {
    if (this.#xml === null && this.#startsLine) {
      const line = asShown(piece.slice(0, MAX_LINE_LENGTH));
      if (this.#tap.isInYaml || !XML_START.test(line)) this.#tap.line(line);
      else this.#startXml(stripVTControlCharacters(piece).trimStart());
    } else {
      this.#xml?.write(piece);
    }
    if (endsLine) this.#xml?.write("\n");
    if (this.#xml?.isDone) this.#endXml();
    this.#startsLine = endsLine;
  }

  #startXml(text: string): void {
    if (++this.#xmlDocuments > MAX_XML_DOCUMENTS) {
      if (this.#xmlReport) this.#xmlReport.flaw ??= `it has more than ${MAX_XML_DOCUMENTS} XML documents`;
      return;
    }
    this.#xml = new JunitReader();
    this.#xml.write(text);
  }

  #endXml(): void {
    if (this.#xml !== null) this.#xmlReport = joined([this.#xmlReport, this.#xml.end()]);
    this.#xml = null;
  }
}
