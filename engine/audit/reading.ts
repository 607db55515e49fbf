// The half of an audit that needs texts: reading the chain, and rebuilding each request.
import type { Link } from "../journal/read.ts";
import { happeningsOf } from "../journal/record.ts";
import type { JournalSource } from "../journal/source.ts";
import type { Finding } from "./findings.ts";
import { RequestCheck } from "./requests.ts";

/** A sound link, with what its requests showed. */
export interface Read {
  link: Link;
  findings: Finding[];
  /** So far. */
  requestsRebuilt: number;
}

export async function* readHere(source: JournalSource): AsyncGenerator<Read> {
  const findings: Finding[] = [];
  const requests = new RequestCheck(source, (finding) => findings.push(finding));
  for await (const link of source.links()) {
    if (!source.redacted) await requests.see(happeningsOf(link.record, link.after.sequence, link.texts));
    yield { link, findings: findings.splice(0), requestsRebuilt: requests.rebuilt };
  }
}
