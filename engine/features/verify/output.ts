// Where the output of the tests goes: to the log, to the reader of reports, and its end to the model.
import { Artifact } from "../../adapters/process/artifact.ts";
import { withBinaryDescribed } from "../../adapters/process/binary.ts";
import { RedrawCollapser } from "../../adapters/process/redraws.ts";
import type { MaskedStream } from "../../base/secrets/masker.ts";
import type { Secrets } from "../../base/secrets/secrets.ts";
import { ReportReader } from "./reader.ts";
import type { TestReport } from "./report.ts";
import type { RunnerTotals } from "./runner-totals.ts";

const END_BYTES = 4096;

export class SuiteOutput {
  readonly #secrets: Secrets;
  readonly #knownSecrets: number;
  readonly #mask: MaskedStream;
  readonly #log: Artifact;
  readonly #reader = new ReportReader();
  readonly #folder = new RedrawCollapser((bytes) => {
    this.#bytes += bytes.length;
    this.#end = Buffer.concat([this.#end, bytes.subarray(-END_BYTES)]).subarray(-END_BYTES);
  });
  #end = Buffer.alloc(0);
  #bytes = 0;

  constructor(log: { path: string; maxBytes: number }, secrets: Secrets) {
    this.#secrets = secrets;
    this.#knownSecrets = secrets.masker.size;
    this.#mask = secrets.stream();
    this.#log = new Artifact(log.path, log.maxBytes);
  }

  add(bytes: Uint8Array): void {
    this.#take(this.#mask.pass(bytes));
  }

  #take(bytes: Uint8Array): void {
    this.#log.add(bytes);
    this.#reader.add(bytes);
    this.#folder.add(bytes);
  }

  close(): { report: TestReport | null; totals: RunnerTotals | null; end: string; isLogged: boolean } {
    const { masker } = this.#secrets.refreshed();
    this.#take(this.#mask.rest());
    this.#folder.end();
    if (masker.size > this.#knownSecrets) this.#log.rewrite((block) => masker.overwrite(block));
    this.#log.close();
    // The cut may have fallen inside a character.
    const end = withBinaryDescribed(this.#end.toString(), this.#bytes)
      .replace(/^\uFFFD+/, "")
      .replaceAll("\0", "\uFFFD");
    return {
      report: this.#reader.end(),
      totals: this.#reader.totals,
      end,
      isLogged: this.#log.saved !== null,
    };
  }
}
