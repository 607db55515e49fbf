// What must be true of the journal that a simulated run leaves.
import { auditJournal } from "../../engine/audit/replay.ts";
import type { ChainLink } from "../../engine/core/chain.ts";
import { committedEventsOf } from "../../engine/core/record.ts";

async function* streamed(links: ChainLink[]): AsyncGenerator<ChainLink> {
  yield* links;
}

/** `posted` are the texts that were left in the inbox, each different. */
export async function faultsIn(links: ChainLink[], posted: string[]): Promise<string[]> {
  const sessionId = links.at(-1)?.record.session ?? "";
  const audit = await auditJournal({ sessionId, name: null, redacted: false, links: () => streamed(links) });
  // The rig turns rules off in its Config as no setting can.
  const findings = audit.findings.filter(({ path }) => !path?.startsWith("input.config."));
  const messages = links
    .flatMap(({ record, after, texts }) => committedEventsOf(record, after.sequence, texts))
    .flatMap(({ type, data }) => (type === "input.message" ? data.message.content : []));
  const timesRecorded = (text: string): number => messages.filter((part) => part.text === text).length;
  return [
    ...findings.flatMap(({ law, sequence }) => (law ? `${law} broke at event ${sequence}` : [])),
    ...findings.flatMap(({ law, sequence, message }) =>
      law ? [] : `replay differs at event ${sequence}: ${message}`,
    ),
    ...posted.flatMap((text) =>
      timesRecorded(text) === 1 ? [] : `a posted message was recorded ${timesRecorded(text)} times`,
    ),
  ];
}
