// The transcript of a session and its descendants. A subagent's lines begin with its name.

import type { JournaledEvent, SessionEvent } from "../events.ts";
import { duration } from "../format.ts";
import type { TranscriptLine } from "./line.ts";
import { Transcript } from "./transcript.ts";

export class TreeTranscript {
  readonly #own = new Transcript();
  readonly #children = new Map<string, TreeTranscript>();

  /** `more` gives any further line for an event, at whatever depth. */
  linesOf(
    event: SessionEvent,
    more: (event: JournaledEvent) => TranscriptLine | null = () => null,
  ): TranscriptLine[] {
    if (event.sequence !== undefined)
      return [this.#own.lineOf(event), more(event)].filter((line) => line !== null);
    if (event.type === "provider.waiting") {
      const { model, wait_ms } = event.data;
      return [{ tone: "warning", text: `! ${model} is rate limited; waiting about ${duration(wait_ms)}` }];
    }
    if (event.type !== "child.event") return [];

    const { child_id, event: inner } = event.data;
    // The parent's `child.spawned` has a line already.
    if (inner.type === "session.created") return [];
    const child = this.#children.get(child_id) ?? new TreeTranscript();
    this.#children.set(child_id, child);
    const prefix = `  [${this.#own.children.nameOf(child_id)}] `;
    return child
      .linesOf(inner, more)
      .map(({ tone, text }) => ({ tone, text: prefix + text.replaceAll("\n", () => `\n${prefix}`) }));
  }
}
