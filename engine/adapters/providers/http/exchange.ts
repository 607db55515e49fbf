// One attempt: a request, its response, and exactly one outcome.
import type { ClientRequest, IncomingMessage } from "node:http";
import { codeOf, messageOf } from "../../../base/errors.ts";
import type { Attempt, AttemptOutcome, ReplyBlock } from "../../../core/provider.ts";
import { type Decoder, ReplyDraft } from "../draft.ts";
import type { Endpoint } from "../endpoint.ts";
import {
  AttemptError,
  errorFromResponse,
  errorFromSocket,
  retryAfterMs,
  sanitizeMessage,
  withRequestId,
} from "../failures.ts";
import { ERROR_BODY_MS, LINGER_MS, MAX_ERROR_BODY_BYTES } from "../limits.ts";
import { createBedrockStream, isBedrockStream } from "./bedrock-stream.ts";
import { createEventStream, isEventStream } from "./event-stream.ts";
import { GuardTimer } from "./guard-timer.ts";
import type { Pool } from "./pool.ts";

export interface Route {
  endpoint: Endpoint;
  proxy: URL | null;
  createDecoder(draft: ReplyDraft): Decoder;
}

interface BodyReader {
  read(chunk: Buffer): void;
  /** No more will be read: the body ended, its connection broke, or a guard fired. */
  end(failure: AttemptError | null): void;
}

export class Exchange {
  readonly #route: Route;
  readonly #attempt: Attempt;
  readonly #resolve: (outcome: AttemptOutcome) => void;
  readonly #draft: ReplyDraft;
  readonly #guards: GuardTimer;
  #request: ClientRequest | null = null;
  #response: IncomingMessage | null = null;
  #reader: BodyReader | null = null;
  #errorBodyTimer: NodeJS.Timeout | undefined;
  #settled = false;

  constructor(route: Route, attempt: Attempt, resolve: (outcome: AttemptOutcome) => void) {
    this.#route = route;
    this.#attempt = attempt;
    this.#resolve = resolve;
    this.#draft = new ReplyDraft((delta) => attempt.onDelta(delta));
    this.#guards = new GuardTimer(attempt.guards, (failure) => this.#end(failure));
  }

  start(pool: Promise<Pool>): void {
    const { signal } = this.#attempt;
    signal.addEventListener("abort", this.#abort);
    if (signal.aborted) this.#abort();
    pool
      .then((ready) => this.#post(ready))
      .catch((error) =>
        this.#fail(new AttemptError("rejected", `cannot make the request: ${messageOf(error)}`)),
      );
  }

  readonly #abort = (): void => this.#fail(new AttemptError("aborted", "the request was cancelled"));

  #post(pool: Pool): void {
    if (this.#settled) return;
    const { body } = this.#attempt;
    const { endpoint, proxy } = this.#route;
    const request = pool.post({
      accept: "text/event-stream",
      "user-agent": "lawful",
      ...endpoint.headers,
      "content-type": "application/json",
      "content-length": body.reduce((bytes, part) => bytes + part.length, 0),
    });
    this.#request = request;
    request.on("response", (response) => this.#receive(response));
    request.on("error", (error) => {
      if (this.#response !== null) return; // The response reports its own end.
      if (wasClosedWhileIdle(request, error)) this.#post(pool);
      else this.#fail(errorFromSocket(error, endpoint, proxy));
    });
    for (const part of body) request.write(part);
    request.end();
  }

  #receive(response: IncomingMessage): void {
    this.#response = response;
    const status = response.statusCode ?? 0;
    const type = response.headers["content-type"];
    if (status >= 300) this.#reader = this.#errorReader(status);

    response.on("data", (chunk: Buffer) =>
      this.#step(() => {
        if (isBedrockStream(type)) this.#reader ??= this.#streamReader(createBedrockStream);
        this.#reader ??= isEventStream(type, chunk)
          ? this.#streamReader(createEventStream)
          : this.#errorReader(status);
        this.#reader.read(chunk);
      }),
    );
    response.on("end", () => this.#end(null));
    response.on("error", () => {
      this.#end(
        new AttemptError("connection", `the connection to ${this.#route.endpoint.label} broke mid-reply`),
      );
    });
  }

  #streamReader(createStream: typeof createEventStream): BodyReader {
    const draft = this.#draft;
    const decoder = this.#route.createDecoder(draft);
    const events = createStream((data) => {
      if (!draft.ended && !this.#settled) decoder.read(data);
    });
    return {
      read: (chunk) => {
        const bytesBefore = draft.bytes;
        events.feed(chunk);
        if (draft.ended) this.#succeed(decoder.parts());
        else if (!this.#settled) this.#guards.recordActivity(draft.bytes > bytesBefore ? "token" : "ping");
      },
      end: (failure) => {
        if (failure === null) events.flush();
        if (draft.ended || draft.finish !== null) this.#succeed(decoder.parts());
      },
    };
  }

  #errorReader(status: number): BodyReader {
    const chunks: Buffer[] = [];
    let bytes = 0;
    const end = (): void => {
      const body = Buffer.concat(chunks).toString("utf8", 0, MAX_ERROR_BODY_BYTES);
      this.#fail(errorFromResponse(status, body, this.#route.endpoint));
    };
    this.#errorBodyTimer = setTimeout(() => this.#end(null), ERROR_BODY_MS);
    return {
      read(chunk) {
        chunks.push(chunk);
        bytes += chunk.length;
        if (bytes >= MAX_ERROR_BODY_BYTES) end();
      },
      end,
    };
  }

  /** The reader settles the attempt if what it has read is enough. Otherwise it fails. */
  #end(failure: AttemptError | null): void {
    this.#step(() => {
      this.#reader?.end(failure);
      if (this.#settled) return;
      this.#fail(failure ?? new AttemptError("stream", "the stream closed before the reply was complete"));
    });
  }

  #step(work: () => void): void {
    if (this.#settled) return;
    try {
      work();
    } catch (error) {
      if (error instanceof AttemptError) this.#fail(error);
      else this.#fail(new AttemptError("stream", `cannot read the reply: ${messageOf(error)}`));
    }
  }

  #succeed(parts: ReplyBlock[]): void {
    if (!this.#settle()) return;
    const { usage } = this.#draft;
    const { finish, explanation } = this.#draft.ending();
    const explained = explanation !== "" && {
      explanation: sanitizeMessage(explanation, this.#route.endpoint),
    };
    // By the next turn of the event loop, a response that has ended has freed its socket for reuse.
    setImmediate(() => {
      if (this.#response !== null && !this.#response.closed) closeSoon(this.#response);
      this.#resolve({ kind: "reply", parts, finish, usage, ...explained });
    });
  }

  #fail(failure: AttemptError): void {
    const { kind } = failure;
    if (kind === "bad_call") {
      this.#draft.finishAs("bad_call", failure.message);
      this.#succeed([]);
      return;
    }
    if (!this.#settle()) return;
    const response = this.#response;
    if (!response?.readableEnded) this.#request?.destroy();
    const { statedWindow, blamed } = failure.details;
    this.#resolve({
      kind: "failure",
      failure: {
        kind,
        retryAfterMs: response === null ? null : retryAfterMs(response.headers),
        silentMs: this.#guards.silentMs(),
      },
      status: response?.statusCode ?? null,
      message: sanitizeMessage(withRequestId(failure, response?.headers), this.#route.endpoint),
      usage: this.#draft.usage,
      ...(statedWindow !== undefined && { statedWindow }),
      ...(blamed !== undefined && { blamed }),
    });
  }

  /** True for the first caller only. */
  #settle(): boolean {
    if (this.#settled) return false;
    this.#settled = true;
    this.#guards.stop();
    clearTimeout(this.#errorBodyTimer);
    this.#attempt.signal.removeEventListener("abort", this.#abort);
    return true;
  }
}

/** Such a request is sent again. Each time uses up one pooled socket, so the retries are bounded. */
function wasClosedWhileIdle(request: ClientRequest, error: Error): boolean {
  const code = codeOf(error);
  return request.reusedSocket && (code === "ECONNRESET" || code === "EPIPE");
}

function closeSoon(response: IncomingMessage): void {
  const timer = setTimeout(() => response.destroy(), LINGER_MS).unref();
  response.once("close", () => clearTimeout(timer));
}
