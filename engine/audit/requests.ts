// Compares rebuilt requests with the hashes that were recorded when they were sent.

import type { RequestDigest } from "../../model/session/schema/facts.ts";
import { RENDERER_VERSION } from "../adapters/providers/renderer.ts";
import { badInput } from "../base/errors.ts";
import { counted } from "../base/text.ts";
import type { ChainLink } from "../core/chain.ts";
import { type CommittedEvent, committedEventsOf } from "../core/record.ts";
import type { JournalSource } from "../core/source.ts";
import { firstDifference } from "./difference.ts";
import type { AuditFinding } from "./findings.ts";
import { type RebuiltRequest, RequestRebuilder } from "./rebuilder.ts";

export type RequestKind = "request" | "summary";

const NOUNS: Record<RequestKind, string> = { request: "request", summary: "summary request" };

function kindOf({ type }: CommittedEvent): RequestKind | null {
  if (type === "output.message.started") return "request";
  return type === "context.summarizing" ? "summary" : null;
}

function rebuildAt(
  rebuilder: RequestRebuilder,
  event: CommittedEvent,
  density: number,
  onBytes?: (bytes: Buffer) => void,
): Promise<RebuiltRequest> {
  if (event.type === "context.summarizing") return rebuilder.summary(event, density);
  if (event.type === "output.message.started") return rebuilder.request(event, onBytes);
  throw new Error(`${event.type} starts no request`);
}

interface Attempt {
  kind: RequestKind;
  /** Such as "request 3". The summariser's requests are counted apart. */
  name: string;
  sequence: number;
  rule: string;
  rebuilt: RebuiltRequest;
}

/** The digest with which this event closes the request in flight, null if it closes it with none. */
function closingDigest({ type, data }: CommittedEvent): RequestDigest | null | undefined {
  if (type === "output.message.completed" || type === "output.message.discarded") return data.request ?? null;
  if (type === "context.summarized") return data.summary_request ?? null;
  return type === "session.rewound" || type === "session.forked" ? null : undefined;
}

function mismatch({ name, sequence, rule, rebuilt }: Attempt, recorded: RequestDigest): AuditFinding | null {
  const derived = "digest" in rebuilt ? rebuilt.digest : null;
  if (firstDifference(derived, recorded) === null) return null;
  const values = { path: "request", recorded, derived };
  if (recorded.renderer > RENDERER_VERSION) {
    const message = `${name} was written by renderer ${recorded.renderer}, which this release lacks; upgrade lawful to rebuild it`;
    return { sequence, kind: "unknown_version", rule, message, ...values };
  }
  const describe = ({ bytes, sha256, renderer }: RequestDigest): string =>
    `${counted(bytes, "byte")} with the hash ${sha256.slice(0, 12)} by renderer ${renderer}`;
  const now =
    "digest" in rebuilt
      ? `rebuilds to ${describe(rebuilt.digest)}`
      : `cannot be rebuilt (${rebuilt.problem})`;
  const message = `${name} was sent as ${describe(recorded)}, and ${now}`;
  return { sequence, kind: "diverged", rule, message, ...values };
}

export class RequestCheck {
  readonly rebuilt = { request: 0, summary: 0 };
  readonly #rebuilder: RequestRebuilder;
  readonly #report: (finding: AuditFinding) => void;
  readonly #started = { request: 0, summary: 0 };
  #density = 0;
  #inFlight: Attempt | null = null;
  #lastKind: AuditFinding["kind"] | undefined;

  constructor(source: JournalSource, report: (finding: AuditFinding) => void) {
    this.#rebuilder = new RequestRebuilder(source);
    this.#report = report;
  }

  async see({ record, after, texts }: ChainLink): Promise<void> {
    if (record.input.type === "outline") this.#density = record.input.density;
    for (const event of committedEventsOf(record, after.sequence, texts)) {
      this.#rebuilder.see(event);
      const kind = kindOf(event);
      if (kind !== null) {
        const rebuilt = await rebuildAt(this.#rebuilder, event, this.#density);
        const name = `${NOUNS[kind]} ${++this.#started[kind]}`;
        this.#inFlight = { kind, name, sequence: event.sequence, rule: event.rule, rebuilt };
      }
      const recorded = closingDigest(event);
      if (recorded && this.#inFlight !== null) this.#compare(this.#inFlight, recorded);
      if (recorded !== undefined) this.#inFlight = null;
    }
  }

  #compare(attempt: Attempt, recorded: RequestDigest): void {
    const finding = mismatch(attempt, recorded);
    if (finding === null) this.rebuilt[attempt.kind] += 1;
    // Each request repeats the one before it, so a run of mismatches has one cause.
    else if (finding.kind !== this.#lastKind) this.#report(finding);
    this.#lastKind = finding?.kind;
  }
}

interface OneRequest {
  body: Buffer;
  /** False if no hash was recorded: the request was cut short, or is still in flight. */
  hasHash: boolean;
  finding: AuditFinding | null;
}

function finishRequest(attempt: Attempt, prefix: Buffer[], recorded: RequestDigest | null): OneRequest {
  const { name, sequence, rule, rebuilt } = attempt;
  const body = Buffer.concat("tail" in rebuilt ? [...prefix, rebuilt.tail] : []);
  if (recorded !== null) return { body, hasHash: true, finding: mismatch(attempt, recorded) };
  if ("tail" in rebuilt) return { body, hasHash: false, finding: null };
  const message = `${name} cannot be rebuilt (${rebuilt.problem})`;
  return { body, hasHash: false, finding: { sequence, kind: "diverged", rule, message } };
}

/** The journal's request of this number, from 1. It reads no further than the request's end. */
export async function rebuildRequest(
  source: JournalSource,
  number: number,
  kind: RequestKind = "request",
): Promise<OneRequest> {
  if (source.redacted)
    throw badInput("a redacted journal has no texts to rebuild a request from; export it without --redact");
  const rebuilder = new RequestRebuilder(source);
  const prefix: Buffer[] = [];
  let [started, density] = [0, 0];
  let wanted: Attempt | null = null;

  for await (const { record, after, texts } of source.links()) {
    if (record.input.type === "outline") density = record.input.density;
    for (const event of committedEventsOf(record, after.sequence, texts)) {
      if (wanted !== null) {
        const recorded = closingDigest(event);
        if (recorded !== undefined) return finishRequest(wanted, prefix, recorded);
        continue;
      }
      rebuilder.see(event);
      if (kindOf(event) !== kind || ++started !== number) continue;
      const rebuilt = await rebuildAt(rebuilder, event, density, (bytes) => prefix.push(bytes));
      wanted = {
        kind,
        name: `${NOUNS[kind]} ${number}`,
        sequence: event.sequence,
        rule: event.rule,
        rebuilt,
      };
    }
  }
  if (wanted !== null) return finishRequest(wanted, prefix, null);
  const fix = started === 0 ? "run it first" : `give a number from 1 to ${started}`;
  throw badInput(
    `there is no ${NOUNS[kind]} ${number}, as the journal holds ${counted(started, NOUNS[kind])}; ${fix}`,
  );
}
