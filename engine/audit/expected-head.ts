// Compares a journal's head with a hash that was saved elsewhere. A forger can recompute every other hash.
import { badInput } from "../base/errors.ts";
import { clip, counted } from "../base/text.ts";
import type { Head } from "../core/record.ts";
import type { AuditFinding } from "./findings.ts";

export class ExpectedHead {
  readonly #hash: string;
  #match: Head | null = null;

  constructor(given: string) {
    this.#hash = given.trim().toLowerCase();
    if (/^[0-9a-f]{64}$/.test(this.#hash)) return;
    throw badInput(
      `--head takes 64 hex digits, not ${JSON.stringify(clip(given, 80))}; give the journal_head of a run's result`,
    );
  }

  see(head: Head): void {
    if (head.hash === this.#hash) this.#match = head;
  }

  check(last: Head, isRedacted: boolean): AuditFinding | null {
    if (last.hash === this.#hash) return null;
    const values = { path: "head", recorded: last.hash, derived: this.#hash };
    if (this.#match === null) {
      const cause = isRedacted
        ? "a redacted export has a chain of its own, so give the head in its last line, as it was when it was exported"
        : "it was rewritten or cut short, or the hash is another session's";
      const message = `the journal ends at ${last.hash}, and no record has the hash ${this.#hash}: ${cause}`;
      return { sequence: last.sequence, kind: "tampered", message, ...values };
    }
    const { position, sequence } = this.#match;
    const message = `the hash is that of record ${position}, so it vouches only for events 1 to ${sequence}; the journal has since grown by ${counted(last.position - position, "record")}, as it does with a resume, so give the head of its latest run`;
    return { sequence: sequence + 1, kind: "tampered", message, ...values };
  }
}
