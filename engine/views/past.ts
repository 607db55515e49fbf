// The facts of a rewind or a fork: how the conversation stood at an earlier event, read from the journal.
import type { DataOf, Event } from "../../model/session/events.ts";
import { evolve, NEW_SESSION } from "../../model/session/evolve.ts";
import type { Past } from "../../model/session/inputs.ts";
import { conversationOf, jobsWhere } from "../../model/session/lookup.ts";
import type { SessionState } from "../../model/session/state.ts";
import type { Link } from "../journal/read.ts";
import type { JournalRecord } from "../journal/record.ts";
import { hashesIn } from "../journal/texts.ts";

export interface LookBack {
  past: Past;
  /** The record that holds the target, and the state after all of it. Null for a target of 0. */
  commit: { link: Link; state: SessionState } | null;
  /** Those that `past` and that state refer to. */
  texts: Map<string, string>;
}

/** A reply that was no answer is never parted from its reminder, or a request could end on the model's words. */
function keptOf({ events }: JournalRecord, named: number): number {
  const reminder = events.findIndex(({ type }) => type === "input.reminder");
  return Math.max(named, reminder + 1);
}

function recalled({
  job_id,
  owner,
  tool_name,
  arguments: input,
  status,
  ...rest
}: DataOf<"job.ended">): Past["endedJobs"][number] {
  const {
    success: _,
    duration_ms: _ms,
    written_bytes: _bytes,
    mailed: _mailed,
    usage: _usage,
    ...result
  } = rest;
  return { job_id, owner, tool_name, arguments: input, status, left_behind: false, result };
}

function endsAmong(events: readonly Event[], jobs: readonly string[]): Past["endedJobs"] {
  return events.flatMap(({ type, data }) =>
    type === "job.ended" && jobs.includes(data.job_id) ? [recalled(data)] : [],
  );
}

function knownJobs(state: SessionState): string[] {
  return jobsWhere(state, (job) => !job.dismissed);
}

function keepOnly(texts: Map<string, string>, needed: unknown): void {
  const hashes = hashesIn(needed);
  for (const hash of texts.keys()) if (!hashes.has(hash)) texts.delete(hash);
}

/**
 * `readThrough` is how far to look for the ends of the jobs that were running at the target. With 0, reading
 * stops at the target's record, so what follows it may be damaged.
 */
export async function lookBack(
  links: AsyncIterable<Link>,
  target: number,
  readThrough: number,
): Promise<LookBack> {
  const start = {
    to: 0,
    committedThrough: 0,
    conversation: conversationOf(NEW_SESSION),
    knownJobs: [],
    endedJobs: [],
  };
  const found: LookBack = { past: start, commit: null, texts: new Map() };
  if (target === 0) return found;

  let state = NEW_SESSION;
  for await (const link of links) {
    const { record, after } = link;
    const last = after.sequence + record.events.length;
    for (const [hash, text] of link.texts) found.texts.set(hash, text);

    if (found.commit !== null) {
      found.past.endedJobs.push(...endsAmong(record.events, found.past.knownJobs));
    } else if (last < target) {
      state = record.events.reduce(evolve, state);
    } else {
      const kept = keptOf(record, target - after.sequence);
      const atTarget = record.events.slice(0, kept).reduce(evolve, state);
      const later = record.events.slice(kept);
      state = later.reduce(evolve, atTarget);
      const known = [...new Set([...knownJobs(atTarget), ...knownJobs(state)])];
      const place = { to: atTarget.sequence, committedThrough: last };
      found.past = {
        ...place,
        conversation: conversationOf(atTarget),
        knownJobs: known,
        endedJobs: endsAmong(later, known),
      };
      found.commit = { link, state };
    }
    keepOnly(found.texts, [found.past, state]);
    if (last >= Math.max(target, readThrough)) break;
  }
  return found;
}
