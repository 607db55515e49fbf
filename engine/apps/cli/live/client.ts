// The command line as a client of a server's routes.
import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { createParser } from "eventsource-parser";
import { type ErrorCode, LawfulError } from "../../../base/errors.ts";
import { eventId } from "../../../base/ids.ts";
import type { SessionEvent } from "../../../views/events.ts";

/** `route` is relative to /api/v1. */
export type ApiCall = (method: string, route: string, body?: unknown) => Promise<Response>;

const MAX_TRIES = 5;
const DERIVED_TYPES = ["session.activated", "session.idled", "turn.failed"];
const ERROR_CODES: readonly ErrorCode[] = [
  "bad_input",
  "conflict",
  "session_owned",
  "session_closed",
  "journal_unreadable",
  "journal_unwritable",
];

export function serverGone(sessionId: string): LawfulError {
  return new LawfulError(
    "session_closed",
    `the server that had ${sessionId} has stopped or let it go; start it again, or run this command again`,
  );
}

interface Problem {
  code?: string;
  detail?: string;
}

function errorOf(status: number, problem: Problem): LawfulError {
  const otherwise = status < 500 && status !== 429 ? "bad_input" : "session_closed";
  const code = ERROR_CODES.find((known) => known === problem.code) ?? otherwise;
  return new LawfulError(code, problem.detail ?? `the server answered ${status}; see its log`);
}

/** Leaves out the events and fields that the API adds, so that the rest is printed as a local run's. */
function plain(json: string): SessionEvent[] {
  const { context: _context, ...event } = JSON.parse(json);
  const isLive = event.sequence === undefined;
  if (isLive && DERIVED_TYPES.includes(event.type)) return [];
  if (!isLive && event.type !== "output.message.started") return [event];
  const { accumulated: _accumulated, message_id: _id, ...data } = event.data;
  return [{ ...event, data }];
}

async function* eventsIn(body: Readable): AsyncGenerator<SessionEvent> {
  const events: SessionEvent[] = [];
  const parser = createParser({ onEvent: ({ id, data }) => id !== undefined && events.push(...plain(data)) });
  const chunks: AsyncIterator<string> = body.setEncoding("utf8")[Symbol.asyncIterator]();
  for (;;) {
    // A broken connection ends the stream as a closed one does.
    const chunk = await chunks.next().catch(() => null);
    if (chunk === null || chunk.done) return;
    parser.feed(chunk.value);
    yield* events.splice(0);
  }
}

interface EventStream {
  events: AsyncGenerator<SessionEvent>;
  close(): void;
}

/** One session on the server that has it. */
export class ServedSession {
  readonly id: string;
  readonly #call: ApiCall;

  constructor(call: ApiCall, id: string) {
    this.#call = call;
    this.id = id;
  }

  /** Null if the error's code is `expected`. A rate-limited request had no effect, so it is retried. */
  async #send(method: string, route: string, body?: unknown, expected?: string): Promise<Response | null> {
    for (let tries = 1; ; tries++) {
      const response = await this.#call(method, `/sessions/${this.id}${route}`, body).catch(() => null);
      if (response === null) throw serverGone(this.id);
      if (response.ok) return response;
      const problem = (await response.json().catch(() => ({}))) as Problem;
      if (expected !== undefined && problem.code === expected) return null;
      if (response.status !== 429 || tries === MAX_TRIES) throw errorOf(response.status, problem);
      await sleep(1000);
    }
  }

  async post<Reply>(route: string, body: object = {}): Promise<Reply> {
    return (await this.#send("POST", route, body))?.json() as Promise<Reply>;
  }

  async remove(): Promise<void> {
    await this.#send("DELETE", "");
  }

  /** Null while a turn is open. */
  async result<Result>(at?: number): Promise<Result | null> {
    const response = await this.#send(
      "GET",
      at === undefined ? "/result" : `/result?at=${at}`,
      undefined,
      "turn_open",
    );
    return response && ((await response.json()) as Result);
  }

  async watch(after: number): Promise<EventStream> {
    const response = await this.#send("GET", `/sse?since_id=${eventId(this.id, after)}`);
    if (!response?.body) throw serverGone(this.id);
    const body = Readable.fromWeb(response.body).on("error", () => {});
    return { events: eventsIn(body), close: () => void body.destroy() };
  }
}
