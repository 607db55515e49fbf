// Where the output of the tests goes: to the log, to the reader of reports, and its end to the model.
import { Artifact } from "../process/artifact.ts";
import { KeyMask } from "../process/key-mask.ts";
import { ReportReader } from "./reader.ts";
import type { Report } from "./report.ts";

const END_BYTES = 4096;

export class SuiteOutput {
  readonly #mask: KeyMask;
  readonly #log: Artifact;
  readonly #reader = new ReportReader();
  #end = Buffer.alloc(0);

  constructor(log: { path: string; maxBytes: number }, keys: readonly string[]) {
    this.#mask = new KeyMask(keys);
    this.#log = new Artifact(log.path, log.maxBytes);
  }

  add(bytes: Uint8Array): void {
    this.#take(this.#mask.pass(bytes));
  }

  #take(bytes: Uint8Array): void {
    this.#log.add(bytes);
    this.#reader.add(bytes);
    this.#end = Buffer.concat([this.#end, bytes.subarray(-END_BYTES)]).subarray(-END_BYTES);
  }

  close(): { report: Report | null; end: string; isLogged: boolean } {
    this.#take(this.#mask.rest());
    this.#log.close();
    // The cut may have fallen inside a character.
    const end = this.#end
      .toString()
      .replace(/^\uFFFD+/, "")
      .replaceAll("\0", "\uFFFD");
    return { report: this.#reader.end(), end, isLogged: this.#log.saved !== null };
  }
}
