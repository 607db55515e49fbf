// Carries a worker's events to every server as notifications, which the database does not store. They are sent
// in batches and apart from the commits, since transactions that notify commit one at a time.

import type { Database } from "../../adapters/postgres/database.ts";
import type { SessionEvent } from "../../views/events.ts";
import type { BusMessage } from "../hosting/event-bus.ts";

export const EVENTS_CHANNEL = "lawful_news";

const SEND_EVERY_MS = 20;
/** For a larger journaled event, only its sequence is sent. */
const MAX_EVENT_LENGTH = 32 * 1024;
/** Beyond this, events are dropped, and followers read the journal. */
const MAX_BACKLOG_LENGTH = 4 * 1024 * 1024;
/** A notification holds under 8,000 bytes. */
const PIECE_LENGTH = 7800;

function pointerTo({ session_id, sequence }: SessionEvent): BusMessage | null {
  return sequence === undefined ? null : { type: "reached", session_id, sequence };
}

/** One batch's pieces arrive together and in order. Each is numbered, since PostgreSQL merges equal payloads. */
function piecesOf(batch: string): string[] {
  const text = Buffer.from(batch).toString("base64");
  const count = Math.ceil(text.length / PIECE_LENGTH);
  return Array.from(
    { length: count },
    (_, index) => `${index} ${count} ${text.slice(index * PIECE_LENGTH, (index + 1) * PIECE_LENGTH)}`,
  );
}

export class NotifyPublisher {
  readonly #database: Database;
  #backlog: string[] = [];
  #length = 0;
  #sending: Promise<void> | undefined;

  constructor(database: Database) {
    this.#database = database;
  }

  publish(event: SessionEvent): void {
    if (this.#length > MAX_BACKLOG_LENGTH) return;
    const whole = JSON.stringify(event);
    const pointer = whole.length > MAX_EVENT_LENGTH ? pointerTo(event) : null;
    const json = pointer === null ? whole : JSON.stringify(pointer);
    this.#backlog.push(json);
    this.#length += json.length;
    this.#sending ??= this.#send();
  }

  async #send(): Promise<void> {
    while (this.#backlog.length > 0) {
      await new Promise((resolve) => setTimeout(resolve, SEND_EVERY_MS));
      const pieces = piecesOf(`[${this.#backlog.join(",")}]`);
      [this.#backlog, this.#length] = [[], 0];
      const notify = "SELECT pg_notify($1, piece) FROM unnest($2::text[]) AS piece";
      await this.#database.once(notify, [EVENTS_CHANNEL, pieces]).catch(() => {});
    }
    this.#sending = undefined;
  }

  async flushed(): Promise<void> {
    await this.#sending;
  }
}

/** The channel's handler, which reassembles batches. A batch with a missing piece is dropped. */
export function batchReader(onMessage: (message: BusMessage) => void): (payload: string) => void {
  let pieces: string[] = [];
  return (payload) => {
    const [index, count, piece = ""] = payload.split(" ");
    if (index === "0") pieces = [];
    if (Number(index) !== pieces.length || pieces.push(piece) !== Number(count)) return;
    try {
      for (const message of JSON.parse(
        Buffer.from(pieces.splice(0).join(""), "base64").toString(),
      ) as BusMessage[])
        onMessage(message);
    } catch {
      // Any database client can notify, so a malformed payload is ignored.
    }
  };
}
