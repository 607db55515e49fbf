// Reads how the session stood at the target of a rewind or a fork, with the texts that they refer to.
import { evolve, NEW_SESSION } from "../../model/session/evolve.ts";
import { rewindTargetAt, SESSION_START, trackJobEnds } from "../../model/session/rewind-target.ts";
import type { Past } from "../../model/session/schema/inputs.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import type { ChainLink } from "../core/chain.ts";
import { hashesIn } from "../core/texts.ts";

interface LookBack {
  past: Past;
  /** The record that holds the target, and the state after all of it. Null for a target of 0. */
  commit: { link: ChainLink; state: SessionState } | null;
  /** Those that `past` and that state refer to. */
  texts: Map<string, string>;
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
  links: AsyncIterable<ChainLink>,
  target: number,
  readThrough: number,
): Promise<LookBack> {
  const texts = new Map<string, string>();
  let history = SESSION_START;
  let commit: LookBack["commit"] = null;
  let state = NEW_SESSION;
  if (target === 0) return { past: history.past, commit, texts };

  for await (const link of links) {
    const { events } = link.record;
    if (commit === null) {
      const before = state;
      state = events.reduce(evolve, before);
      if (state.sequence >= target) {
        history = rewindTargetAt(before, events, target);
        commit = { link, state };
      }
    } else {
      history = events.reduce(trackJobEnds, history);
    }

    for (const [hash, text] of link.texts) texts.set(hash, text);
    keepOnly(texts, [history, state]);
    if (link.after.sequence + events.length >= Math.max(target, readThrough)) break;
  }
  return { past: history.past, commit, texts };
}
