// A turn's end waits for a snapshot of the directory, which hides what was decided. This skips the snapshot.

import { evolve } from "../../../model/session/evolve.ts";
import type { Event } from "../../../model/session/schema/events.ts";
import type { Input } from "../../../model/session/schema/inputs.ts";
import type { SessionState } from "../../../model/session/schema/state.ts";
import { refTo } from "../../core/texts.ts";
import { derive } from "../decisions.ts";

/** `events`, with a closing snapshot replaced by the events that would follow it. */
export function skipSnapshot(
  state: SessionState,
  { now, funds, spending }: Input,
  events: readonly Event[],
): readonly Event[] {
  const last = events.at(-1);
  if (last?.type !== "tree.reading" || last.data.against === null) return events;
  // A partial snapshot does not claim that the files are as they were.
  const reading = { digest: last.data.against, files: 0, partial: true };
  const unread: Input = { type: "tree", now, funds, spending, reading, paths: refTo("[]"), differences: [] };
  const derived = derive(events.reduce(evolve, state), unread);
  return "events" in derived ? [...events.slice(0, -1), ...derived.events.slice(1)] : events;
}
